package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/store"
)

// source is one item of a service's reads.
type source struct {
	config.Read
	// key names the source's readState. A change of what it selects starts over.
	key               string
	time, from, until *jq.Expr
	times             timetext.Parser
}

// readState is how far a service has read a source.
type readState struct {
	// Position is, for new changes, the end of what was read. For a window it is
	// a place before which every record is older than Since, or listed in Ahead.
	Position store.Position `json:"position"`
	Since    time.Time      `json:"since,omitzero"`
	Ahead    []string       `json:"ahead,omitempty"`
	// The deferred records are those between DeferredAfter and Position that are valid
	// from Due or later. They are not listed, so they take no space and may change.
	DeferredAfter store.Position `json:"heldAfter,omitzero"`
	Due           time.Time      `json:"due,omitzero"`
	// DeferredBy is the rule by which they were deferred; see source.deferRule.
	DeferredBy string `json:"heldBy,omitempty"`
}

func (s readState) oldestNeeded(of *source) store.Position {
	if s.Due.IsZero() || !of.readsChanges() {
		return s.Position
	}
	return s.DeferredAfter
}

func newSource(read config.Read) (*source, error) {
	s := &source{Read: read, key: fmt.Sprintf("%s %s %q", read.Mode, read.Collection, read.Prefix)}
	if read.Mode == config.ReadWindow {
		s.key += fmt.Sprintf(" %q %s", read.Time, read.Timezone)
	}
	var errs [4]error
	s.time, errs[0] = config.OptionalJQ(cmp.Or(read.Time, ".time"), "time")
	s.from, errs[1] = config.OptionalJQ(read.Valid.From, "from")
	s.until, errs[2] = config.OptionalJQ(read.Valid.Until, "until")
	s.times.Zone, errs[3] = timetext.LoadZone(read.Timezone)
	return s, errors.Join(errs[0], config.At(errors.Join(errs[1], errs[2]), "valid"), config.At(errs[3], "timezone"))
}

func (s *source) readsChanges() bool { return s.Mode == config.ReadNew }

// deferRule names all that decides when a record becomes valid.
func (s *source) deferRule() string { return s.Valid.From + " " + s.Timezone }

func (s *service) defers() bool {
	return slices.ContainsFunc(s.reads, func(source *source) bool { return source.from != nil })
}

// scan is one pass over a source.
type scan struct {
	*source
	snap    *store.Snapshot
	now     time.Time
	input   *input
	skipped *Skipped
	next    readState
}

// read adds the source's records to the input. It leaves out own, which is
// the service's last write to this collection.
func (r *scan) read(ctx context.Context, last readState, own stretch) error {
	if known, err := r.snap.Knows(last.Position); err != nil {
		return err
	} else if !known {
		last = readState{}
	}
	r.next.Position = r.snap.Head()
	switch r.Mode {
	case config.ReadNew:
		return r.changes(ctx, last, own)
	case config.ReadWindow:
		return r.window(ctx, last)
	}
	for entry, err := range r.snap.Scan(store.Range{Prefix: r.Prefix}) {
		if err == nil && entry.Live() {
			err = r.offer(ctx, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *scan) changes(ctx context.Context, last readState, own stretch) error {
	own, err := own.in(r.snap)
	if err != nil {
		return err
	}
	if !last.Due.IsZero() && last.DeferredBy != r.deferRule() {
		// A new rule cannot tell which records were deferred, so it reads again from the first.
		last = readState{Position: last.DeferredAfter}
	}
	after := last.Position.Seq
	if r.now.Before(last.Due) {
		r.next.DeferredAfter, r.next.Due, r.next.DeferredBy = last.DeferredAfter, last.Due, last.DeferredBy
	} else if !last.Due.IsZero() {
		after = last.DeferredAfter.Seq
	}
	for entry, err := range r.snap.Log(after, r.Prefix) {
		if err == nil && !own.contains(entry.Seq) &&
			(entry.Seq > last.Position.Seq || r.wasDeferred(ctx, entry, last.Due)) {
			err = r.offer(ctx, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *scan) wasDeferred(ctx context.Context, entry store.Entry, due time.Time) bool {
	from, err := r.timeOf(ctx, r.from, entry)
	return err == nil && !from.Before(due)
}

// offer adds a record to the input if it is valid now.
func (r *scan) offer(ctx context.Context, entry store.Entry) error {
	from, fromErr := r.timeOf(ctx, r.from, entry)
	until, untilErr := r.timeOf(ctx, r.until, entry)
	switch invalid := cmp.Or(fromErr, untilErr); {
	case ctx.Err() != nil:
		return ctx.Err()
	case invalid != nil:
		r.skipped.add(&r.skipped.Invalid, r.Collection, entry.ID, invalid.Error())
	case !until.IsZero() && !r.now.Before(until):
		// Other modes meet every old record on each run, so they do not report it.
		if r.readsChanges() {
			r.skipped.add(&r.skipped.Expired, r.Collection, entry.ID, "expired at "+until.Format(time.RFC3339))
		}
	case from.After(r.now):
		if r.next.Due.IsZero() {
			r.next.DeferredAfter, r.next.DeferredBy = r.snap.At(entry.Seq-1), r.deferRule()
		}
		r.next.Due = earliest(r.next.Due, from)
		r.skipped.Deferred++
		r.skipped.DeferredUntil = earliest(r.skipped.DeferredUntil, from)
	default:
		return r.input.add(r.Collection, entry.ID, entry.Data())
	}
	return nil
}

// timeOf returns the zero time if there is no expression, or it gives null.
func (r *scan) timeOf(ctx context.Context, e *jq.Expr, entry store.Entry) (at time.Time, err error) {
	if e == nil || !entry.Live() {
		return at, nil
	}
	text, err := e.Text(ctx, entry.Data())
	if text != "" {
		at, err = r.times.Parse(text)
	}
	if err != nil {
		return at, fmt.Errorf("%s: %w", e, err)
	}
	return at, nil
}
