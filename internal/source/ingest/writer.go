package ingest

import (
	"bytes"
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// Counts says what a commit changed.
type Counts struct {
	// Readings counts those that were new, corrected or withdrawn.
	Readings int
	// Aside counts the rows newly set aside.
	Aside int64
	// Overflowed is set if there was no room for some more.
	Overflowed bool
}

// A Writer stores the pages of one query, one after another.
type Writer struct {
	Target
	from, oldest time.Time
	// settled holds the instants of earlier pages whose records all came from
	// this query, so that further rows join them.
	settled map[uint64]struct{}
	// waiting keeps the rows of instants that have other records, until the query
	// has shown whether those are gone or merely on a later page.
	waiting map[string][]row
}

// NewWriter returns a writer for a query whose window starts at from, which is
// zero if the platform was not told.
func (t Target) NewWriter(from time.Time) *Writer {
	return &Writer{Target: t, from: from, settled: map[uint64]struct{}{}, waiting: map[string][]row{}}
}

// Commit stores a page and the cursors in one durable transaction. After an
// error it may be called again with the same page.
func (w *Writer) Commit(ctx context.Context, page *Page, cursors []store.Cursor) (counts Counts, err error) {
	if len(page.rows)+len(page.rejected)+len(cursors)+len(w.waiting) > 0 {
		if !page.oldest.IsZero() && (w.oldest.IsZero() || page.oldest.Before(w.oldest)) {
			w.oldest = page.oldest
		}
		err = w.Store.Update(ctx, w.Collection, func(tx *store.Tx) (err error) {
			if counts.Readings, err = w.write(tx, page); err != nil {
				return err
			}
			if counts.Aside, counts.Overflowed, err = w.setAside(ctx, tx, page.rejected); err != nil {
				return err
			}
			for _, cursor := range cursors {
				tx.SetCursor(cursor.Name, cursor.Value)
			}
			return nil
		})
	}
	if err == nil && page.closes {
		clear(w.settled)
		clear(w.waiting)
	}
	return counts, err
}

// write takes a backfill's usual row, alone at an instant that has no record,
// with a single lookup.
func (w *Writer) write(tx *store.Tx, page *Page) (changed int, err error) {
	fetched, err := w.withoutFormer(tx, page.rows)
	if err != nil {
		return 0, err
	}
	fetched, err = w.withoutPruned(tx, fetched)
	if err != nil {
		return 0, err
	}
	var shared []*instant
	alone := make([]store.Change, 0, len(fetched))
	places := make([]int, 0, len(fetched))
	for at, rows := range byInstant(fetched) {
		if earlier, waits := w.waiting[rows[0].id]; waits {
			w.keepWaiting(slices.Concat(earlier, rows))
		} else if len(rows) > 1 {
			shared = append(shared, &instant{rows: rows})
		} else {
			alone, places = append(alone, store.Change{ID: rows[0].id, Data: rows[0].data}), append(places, at)
		}
	}
	outcomes, err := tx.Create(alone...)
	if err != nil {
		return 0, err
	}
	for i, outcome := range outcomes {
		if outcome != store.Created {
			shared = append(shared, &instant{rows: fetched[places[i]:][:1]})
			continue
		}
		changed++
		if !page.closes {
			w.settled[hashOf(alone[i].ID)] = struct{}{}
		}
	}
	if page.closes {
		for _, id := range slices.Sorted(maps.Keys(w.waiting)) {
			shared = append(shared, &instant{rows: w.waiting[id]})
		}
	}
	more, err := reconcile(tx, shared, func(in *instant) []store.Change { return w.decide(in, page.closes) })
	return changed + more, err
}

func (w *Writer) decide(in *instant, closes bool) []store.Change {
	hash := hashOf(in.id())
	_, settled := w.settled[hash]
	switch {
	case settled || len(in.stale) == 0:
		if !closes {
			w.settled[hash] = struct{}{}
		}
		return in.add()
	case !closes:
		w.keepWaiting(in.rows)
		return nil
	case len(in.fresh) == 0 && w.mayBeCut(in.rows[0].time):
		return nil
	}
	return in.replace()
}

// mayBeCut reports whether a platform that sends its latest rows, whatever was
// asked, may have left out some of those at t.
func (w *Writer) mayBeCut(t time.Time) bool {
	return !t.After(w.oldest) && (w.from.IsZero() || t.Before(w.from))
}

// keepWaiting copies the rows of one instant, so that they do not keep their page in memory.
func (w *Writer) keepWaiting(rows []row) {
	id, kept := strings.Clone(rows[0].id), make([]row, len(rows))
	for i, r := range rows {
		kept[i] = row{id: id, data: bytes.Clone(r.data), time: r.time}
	}
	w.waiting[id] = inOrder(kept)
}

var hashSeed = maphash.MakeSeed()

func hashOf(id string) uint64 { return maphash.String(hashSeed, id) }
