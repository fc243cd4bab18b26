package job

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/syncline/syncline/internal/store"
)

// A list takes no further item once it has reached either of these.
const (
	MaxAside      = 100_000
	MaxAsideBytes = 256 << 20
)

// The most that a page of a list holds.
const (
	asidePage      = 2000
	asidePageBytes = 4 << 20
)

// Errors of a list.
var (
	ErrAsideFull = fmt.Errorf(
		"there is no room to set more aside: the limit is %d items or %d MiB", MaxAside, MaxAsideBytes>>20,
	)
	ErrNotAside = errors.New("is not set aside")
)

// An AsideList holds what a job could not handle, until it is retried with success or
// dismissed. Each item is a cursor, so it commits with the position that passes it.
type AsideList struct {
	Store      *store.Store
	Collection string
	// Prefix goes before an item's id to name its cursor. Counter names the cursor of the totals.
	Prefix, Counter string
}

// An Aside is one item of a list.
type Aside struct {
	ID string
	// Note is the job's own record of the item and the cause. It is never empty.
	Note []byte
}

// AsideTotals sum up a list.
type AsideTotals struct{ Items, Bytes int64 }

// IsFull reports whether the list takes no further item.
func (t AsideTotals) IsFull() bool { return t.Items >= MaxAside || t.Bytes >= MaxAsideBytes }

// Totals reads one cursor. A list of format 1 may lack it, and is then counted.
func (l AsideList) Totals(snap *store.Snapshot) (AsideTotals, error) {
	totals, counted, err := l.storedTotals(snap)
	if err != nil || counted {
		return totals, err
	}
	for cursor, err := range snap.Cursors(store.Range{Prefix: l.Prefix}) {
		if err != nil {
			return totals, err
		}
		totals = AsideTotals{totals.Items + 1, totals.Bytes + int64(len(cursor.Value))}
	}
	return totals, nil
}

func (l AsideList) storedTotals(from Reader) (totals AsideTotals, found bool, err error) {
	text, err := from.Cursor(l.Counter)
	numbers := strings.Fields(string(text))
	if err != nil || len(numbers) < 2 {
		return totals, false, err
	}
	var itemsErr, bytesErr error
	totals.Items, itemsErr = strconv.ParseInt(numbers[0], 10, 64)
	totals.Bytes, bytesErr = strconv.ParseInt(numbers[1], 10, 64)
	return totals, true, errors.Join(itemsErr, bytesErr)
}

// Note returns an item's note, or nil if it is not in the list.
func (l AsideList) Note(from Reader, id string) ([]byte, error) { return from.Cursor(l.Prefix + id) }

// Check returns ErrNotAside unless every id is in the list.
func (l AsideList) Check(from Reader, ids ...string) error {
	_, err := l.named(from, ids)
	return err
}

// Set stores each item's note or, where that is empty, removes the item. It returns by
// how many the list has grown. If new items find no room it stores the others, and
// fails with ErrAsideFull; the caller may commit even so.
func (l AsideList) Set(ctx context.Context, tx *store.Tx, items ...Aside) (grown int64, err error) {
	if len(items) == 0 {
		return 0, nil
	}
	before, counted, err := l.storedTotals(tx)
	if err == nil && !counted {
		before, err = store.Query(ctx, l.Store, l.Collection, l.Totals)
	}
	if err != nil {
		return 0, err
	}
	totals := before
	var full error
	for _, item := range items {
		old, err := l.Note(tx, item.ID)
		switch {
		case err != nil:
			return 0, err
		case old == nil && len(item.Note) == 0:
			continue
		case old == nil && totals.IsFull():
			full = ErrAsideFull
			continue
		case old == nil:
			totals.Items++
		case len(item.Note) == 0:
			totals.Items--
		}
		totals.Bytes = max(0, totals.Bytes+int64(len(item.Note)-len(old)))
		tx.SetCursor(l.Prefix+item.ID, item.Note)
	}
	if totals != before {
		tx.SetCursor(l.Counter, fmt.Append(nil, totals.Items, totals.Bytes))
	}
	return totals.Items - before.Items, full
}

// Page returns up to limit items, in byte order of id, starting after the given one.
func (l AsideList) Page(snap *store.Snapshot, after string, limit int) (items []Aside, err error) {
	size := 0
	for cursor, err := range snap.Cursors(store.Range{Prefix: l.Prefix}.After(l.Prefix + after)) {
		if err != nil || len(items) == limit || size > asidePageBytes {
			return items, err
		}
		items = append(items, Aside{cursor.Name[len(l.Prefix):], cursor.Value})
		size += len(cursor.Value)
	}
	return items, nil
}

// Pages yields the named items or, with no ids, all, a page at a time. An id that is not
// in the list is an error. No snapshot is open while the caller has a page.
func (l AsideList) Pages(ctx context.Context, ids ...string) iter.Seq2[[]Aside, error] {
	return func(yield func([]Aside, error) bool) {
		for after := ""; ; {
			items, err := store.Query(ctx, l.Store, l.Collection, func(snap *store.Snapshot) ([]Aside, error) {
				if len(ids) > 0 {
					return l.named(snap, ids)
				}
				return l.Page(snap, after, asidePage)
			})
			if len(items) == 0 && err == nil || !yield(items, err) || err != nil || len(ids) > 0 {
				return
			}
			after = items[len(items)-1].ID
		}
	}
}

func (l AsideList) named(from Reader, ids []string) ([]Aside, error) {
	items := make([]Aside, len(ids))
	for i, id := range ids {
		note, err := l.Note(from, id)
		if err != nil {
			return nil, err
		} else if note == nil {
			return nil, fmt.Errorf("%.80q %w", id, ErrNotAside)
		}
		items[i] = Aside{id, note}
	}
	return items, nil
}

// Dismiss gives up on the named items or, with no ids, on all. It returns how many they were.
func (l AsideList) Dismiss(ctx context.Context, ids ...string) (count int64, err error) {
	for items, err := range l.Pages(ctx, ids...) {
		if err != nil {
			return count, err
		}
		for i := range items {
			items[i].Note = nil
		}
		var grown int64
		err = l.Store.Update(ctx, l.Collection, func(tx *store.Tx) (err error) {
			grown, err = l.Set(ctx, tx, items...)
			return err
		})
		if err != nil {
			return count, err
		}
		count -= grown
	}
	return count, nil
}
