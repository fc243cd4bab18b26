package repair

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/source/decode"
	"github.com/syncline/syncline/internal/source/ingest"
	"github.com/syncline/syncline/internal/source/mapping"
	"github.com/syncline/syncline/internal/store"
)

// Replaced says what a Replacement did.
type Replaced struct {
	// Rows counts those that the platform gave for the range, and Stored those that were new or changed.
	Rows   int `json:"rows"`
	Stored int `json:"stored"`
	// Removed counts the readings that were deleted or written over.
	Removed int `json:"removed"`
	// Kept counts the readings of the range that stay, since the platform gave nothing around their time.
	Kept int `json:"kept"`
	// Unusable counts the rows that could not be stored, as often as they came. They are set aside.
	Unusable int `json:"unusable"`
}

// Add adds other's counts.
func (r *Replaced) Add(other Replaced) {
	r.Rows, r.Stored, r.Unusable = r.Rows+other.Rows, r.Stored+other.Stored, r.Unusable+other.Unusable
	r.Removed, r.Kept = r.Removed+other.Removed, r.Kept+other.Kept
}

// A Window is the platform's whole answer for a stretch of time.
type Window struct {
	Span
	Rows     []mapping.Row
	Rejected []decode.Rejected
	// Head is where the collection's log ended before the platform was asked. Later entries are left alone.
	Head int64
}

// Add takes one page of the answer, and leaves out the rows from outside the window.
func (w *Window) Add(rows []mapping.Row, rejected []decode.Rejected) {
	w.Rows = append(w.Rows, slices.DeleteFunc(rows, func(row mapping.Row) bool { return !w.contains(row.Time) })...)
	w.Rejected = append(w.Rejected, rejected...)
}

// A Replacement makes a range of one listed device's readings equal the platform's.
// It takes one or more windows in order of time, and then Finish.
type Replacement struct {
	Replaced
	Target ingest.Target
	Ledger *mapping.Ledger
	DryRun bool
	// Asked is the listed device, or "" where one request serves all.
	Asked string
	Range Span
	// Gap is the longest time without rows that is not taken for a loss on the platform.
	Gap time.Duration

	series map[string]*series
	head   int64
	// gone has a bit for each Seq that a dry run has counted as removed.
	gone map[int64]uint64
}

// A series is what the windows have shown of the ids that start alike.
type series struct {
	prefix string
	// last is the time of the platform's latest row.
	last time.Time
	// equal is where the readings of the present mapping are now the platform's,
	// and outdated where those of former mappings have been replaced.
	equal, outdated spans
}

func (r *Replacement) seriesOf(prefix, device string) *series {
	name := reading.Series(prefix, device)
	if r.series[name] == nil {
		r.series[name] = &series{prefix: prefix}
	}
	return r.series[name]
}

func (r *Replacement) collection() Collection {
	return Collection{Store: r.Target.Store, Name: r.Target.Collection, DryRun: r.DryRun}
}

// Take stores a window's rows, and deletes the readings of the present mapping that it lacks.
func (r *Replacement) Take(ctx context.Context, w Window) error {
	if r.series == nil {
		r.series, r.gone, r.head = map[string]*series{}, map[int64]uint64{}, w.Head
	}
	rows := w.Rows
	slices.SortStableFunc(rows, func(a, b mapping.Row) int {
		return cmp.Or(strings.Compare(a.Device, b.Device), a.Time.Compare(b.Time))
	})
	fetched := map[string]bool{}
	whole, err := r.store(ctx, w, slices.DeleteFunc(slices.Clone(rows), r.isOutside), fetched)
	for len(rows) > 0 && err == nil {
		end := 1
		for end < len(rows) && rows[end].Device == rows[0].Device {
			end++
		}
		if known := r.cover(w, rows[:end], whole); len(known) > 0 {
			err = r.deleteUnfetched(ctx, w, rows[:end], known, fetched)
		}
		rows = rows[end:]
	}
	return err
}

// isOutside reports whether no mapping puts a row into the range.
func (r *Replacement) isOutside(row mapping.Row) bool {
	inside := func(a mapping.Alias) bool { return r.Range.contains(a.Time) }
	return !r.Range.contains(row.Time) && !slices.ContainsFunc(row.Aliases, inside)
}

// store notes the rows' ids in fetched, and reports whether every row of the window could be stored.
func (r *Replacement) store(
	ctx context.Context, w Window, rows []mapping.Row, fetched map[string]bool,
) (whole bool, err error) {
	whole = true
	for rejected := w.Rejected; len(rows)+len(rejected) > 0; rejected = nil {
		end := min(batchRecords, len(rows))
		for end < len(rows) && rows[end].Device == rows[end-1].Device && rows[end].Time.Equal(rows[end-1].Time) {
			end++
		}
		page := r.Target.PrepareRows(rows[:end], rejected, true)
		for _, id := range page.IDs() {
			fetched[id] = true
		}
		var done ingest.Overwritten
		err := r.update(ctx, func(tx *store.Tx) (err error) {
			done, err = r.Target.Overwrite(ctx, tx, r.Ledger, page, w.From)
			return err
		})
		if err != nil {
			return false, err
		}
		r.Add(Replaced{Rows: end, Stored: done.Stored, Unusable: page.Unusable()})
		r.countRemoved(done.Removed)
		whole, rows = whole && page.Unusable() == 0, rows[end:]
	}
	return whole, nil
}

func (r *Replacement) update(ctx context.Context, change func(*store.Tx) error) error {
	return r.collection().update(ctx, func(tx *store.Tx) error {
		if _, err := r.Target.Book().Open(tx); err != nil && !r.DryRun {
			return err
		}
		return change(tx)
	})
}

func (r *Replacement) isGone(e store.Entry) bool { return r.gone[e.Seq/64]&(1<<(e.Seq%64)) != 0 }

func (r *Replacement) countRemoved(entries []store.Entry) {
	for _, e := range entries {
		if !e.Live() || r.isGone(e) {
			continue
		}
		r.Removed++
		if r.DryRun {
			r.gone[e.Seq/64] |= 1 << (e.Seq % 64)
		}
	}
}

// cover notes what one device's rows show, and returns where the window is known.
func (r *Replacement) cover(w Window, rows []mapping.Row, whole bool) (known spans) {
	own := r.seriesOf(r.Target.Prefix, rows[0].Device)
	times := make([]time.Time, len(rows))
	for i := range rows {
		times[i] = rows[i].Time
	}
	runs := findRuns(times, own.last, w.Span, r.Gap)
	own.last = times[len(times)-1]
	// A row that cannot be stored may be that of any reading in the window.
	if !whole {
		return nil
	}
	for _, run := range runs {
		span := run.within(r.Range)
		if span.To.Before(span.From) {
			continue
		}
		known, own.equal = known.with(span), own.equal.with(span)
		r.outdate(span, run.afterGap, rows[run.first], rows[run.last])
	}
	return known
}

// outdate notes where former mappings have put the times of a run, going by its outer rows.
func (r *Replacement) outdate(span Span, afterGap bool, first, last mapping.Row) {
	for _, start := range first.Aliases {
		at := slices.IndexFunc(last.Aliases, func(a mapping.Alias) bool { return a.Through == start.Through })
		if at < 0 {
			continue
		}
		early, late := start.Time.Sub(first.Time), last.Aliases[at].Time.Sub(last.Time)
		if max(early.Abs(), late.Abs()) > mapping.MostShift || start.Device != last.Aliases[at].Device {
			continue
		}
		former := r.seriesOf(start.Prefix, start.Device)
		former.outdated = former.outdated.with(Span{span.From.Add(early), span.To.Add(late)})
		// Old readings of rows from just before the run may lie among the times that it has.
		if afterGap {
			former.outdated = former.outdated.with(Span{span.From, span.From.Add(early)}.within(r.Range))
		}
	}
}

func (r *Replacement) deleteUnfetched(
	ctx context.Context, w Window, rows []mapping.Row, known spans, fetched map[string]bool,
) error {
	prefix, device := r.Target.Prefix, rows[0].Device
	// Other listed devices may give readings of the same name, under keys of their own.
	shared, keys := r.Asked != "" && device != r.Asked, map[string]bool{"": rows[0].Key == ""}
	for _, row := range rows {
		keys["/"+row.Key] = true
	}
	ids := seriesRange(reading.Series(prefix, device), known[0].From, known[len(known)-1].To)
	return r.withdraw(ctx, ids, func(e store.Entry) bool {
		id := ingest.InstantID(e.ID)
		place, own := r.Target.Neighbours.Cut(id, prefix)
		return own && known.contains(place.Time) && !fetched[id] && e.Seq <= w.Head &&
			!r.Ledger.IsOld(e) && (!shared || keys[place.Rest])
	})
}

// withdraw deletes as the poller does, so a row that the platform gives again is stored again.
func (r *Replacement) withdraw(ctx context.Context, ids store.Range, choose func(store.Entry) bool) error {
	live := func(e store.Entry) bool { return e.Live() && choose(e) }
	return r.collection().eachBatch(ctx, ids, live, func(tx *store.Tx, entries []store.Entry) error {
		_, err := tx.Observe(deletesOf(entries)...)
		if err == nil {
			r.countRemoved(entries)
		}
		return err
	})
}

// Finish deletes the old readings for which the platform no longer has a row.
// They wait until now because their row might have been in any window.
func (r *Replacement) Finish(ctx context.Context) error {
	if r.Asked != "" {
		r.seriesOf(r.Target.Prefix, r.Asked)
	}
	for _, name := range slices.Sorted(maps.Keys(r.series)) {
		s := r.series[name]
		if len(s.outdated) > 0 {
			ids := seriesRange(name, s.outdated[0].From, s.outdated[len(s.outdated)-1].To)
			err := r.withdraw(ctx, ids, func(e store.Entry) bool {
				place, own := r.Target.Neighbours.Cut(e.ID, s.prefix)
				return own && r.Ledger.IsOld(e) && s.outdated.contains(place.Time)
			})
			if err != nil {
				return err
			}
		}
		if err := r.countKept(ctx, name, s); err != nil {
			return err
		}
	}
	return nil
}

func (r *Replacement) countKept(ctx context.Context, name string, s *series) error {
	return r.Target.Store.View(ctx, r.Target.Collection, func(snap *store.Snapshot) error {
		for e, err := range snap.Scan(seriesRange(name, r.Range.From, r.Range.To)) {
			if err != nil {
				return err
			}
			place, own := r.Target.Neighbours.Cut(e.ID, s.prefix)
			if own && e.Live() && e.Seq <= r.head && !r.isGone(e) &&
				(r.Ledger.IsOld(e) || !s.equal.contains(place.Time)) {
				r.Kept++
			}
		}
		return nil
	})
}
