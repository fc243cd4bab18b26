//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/job"
)

// A fact is a record's data, from any of the collections. What is expected is
// worked out from the platforms alone, with none of Syncline's code.
type fact struct {
	Device, Time string
	Values       struct {
		Station, TS string
		Level       json.Number
	}
	N, MM int
}

// A table holds facts by id.
type table map[string]fact

// expected returns what each delivered collection must hold.
func (l *line) expected() map[string]table {
	tables := map[string]table{}
	for _, collection := range delivered {
		tables[collection] = table{}
	}
	for _, e := range l.edges {
		totals := tables[totalsOf(e.name)]
		for _, r := range e.platform.published {
			at := r.time.UTC()
			source, _, _ := strings.Cut(r.device, "-")
			id := fmt.Sprintf("%s/%s/%s/%s", e.name, source, r.device, at.Format("2006-01-02T15:04:05.000Z"))
			stored := fact{Device: r.device, Time: at.Format(time.RFC3339Nano)}
			stored.Values.Station, stored.Values.TS, stored.Values.Level = r.device, stored.Time, json.Number(
				fmt.Sprint(r.level),
			)
			tables["readings"][id] = stored
			tables["levels"][id] = fact{Device: r.device, MM: 10 * r.level}
			totals[r.device] = fact{Device: r.device, N: totals[r.device].N + 1, MM: totals[r.device].MM + 10*r.level}
		}
	}
	return tables
}

// settle waits until every sink, and each edge's copy of the other's totals, is as expected.
func (l *line) settle(ctx context.Context) error {
	want := l.expected()
	for deadline := time.Now().Add(l.patience); ctx.Err() == nil; _ = job.Sleep(ctx, time.Second) {
		last := time.Now().After(deadline)
		var errs []error
		for place, err := range l.compare(ctx, want) {
			if err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", place, err))
				if !last {
					break
				}
			}
		}
		if errs == nil {
			return nil
		} else if last {
			return fmt.Errorf("%s after the last fault:\n%w", l.patience, errors.Join(errs...))
		}
	}
	return context.Cause(ctx)
}

// compare yields each place with how it differs, the small tables first.
func (l *line) compare(ctx context.Context, want map[string]table) func(func(string, error) bool) {
	return func(yield func(string, error) bool) {
		for _, collection := range slices.Backward(delivered) {
			for _, h := range l.hubs {
				if !yield(collection+" in the sink of "+h.name, want[collection].differs(h.readSink(ctx, collection))) {
					return
				}
			}
		}
		for _, e := range l.edges {
			if !yield(e.pulls+" on "+e.name, want[e.pulls].differs(e.export(e.pulls))) {
				return
			}
		}
	}
}

type row struct {
	ID   string
	Data fact
}

func (h *hub) readSink(ctx context.Context, collection string) ([]row, error) {
	return query(ctx, h.sink, "SELECT id, data FROM "+pgx.Identifier{collection}.Sanitize(), pgx.RowToStructByPos[row])
}

// arrived counts the readings in the sink.
func (h *hub) arrived(ctx context.Context) (int, error) {
	counts, err := query(ctx, h.sink, "SELECT count(*) FROM readings", pgx.RowTo[int])
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

func query[T any](ctx context.Context, url, statement string, read pgx.RowToFunc[T]) ([]T, error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, statement) // rows carries the error
	return pgx.CollectRows(rows, read)
}

func (n *node) export(collection string) (rows []row, err error) {
	output, err := n.run("export", collection)
	for line := range bytes.Lines(output) {
		var r row
		err = errors.Join(err, json.Unmarshal(line, &r))
		rows = append(rows, r)
	}
	return rows, err
}

// differs says how the rows that were read differ from the table, or passes on the failure to read them.
func (want table) differs(rows []row, err error) error {
	if err != nil {
		return err
	}
	var surplus, wrong []string
	lost := maps.Clone(want)
	for _, r := range rows {
		if expected, due := lost[r.ID]; !due {
			surplus = append(surplus, r.ID)
		} else if r.Data != expected {
			wrong = append(wrong, fmt.Sprintf("%s, which is %v and not %v", r.ID, r.Data, expected))
		}
		delete(lost, r.ID)
	}
	var problems []string
	note := func(what string, ids []string) {
		if len(ids) > 0 {
			problems = append(problems, fmt.Sprintf("%d %s, such as %s", len(ids), what, slices.Min(ids)))
		}
	}
	note("lost", slices.Collect(maps.Keys(lost)))
	note("doubled or never published", surplus)
	note("wrong", wrong)
	if problems == nil {
		return nil
	}
	return errors.New(strings.Join(problems, "; "))
}
