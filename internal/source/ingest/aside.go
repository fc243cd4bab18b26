package ingest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// An Aside is a row that could not be stored, kept with the cause.
type Aside struct {
	// ID is not stored with the row. It follows from it, so a row is kept once however often it comes.
	ID     string          `json:"id,omitempty"`
	Device string          `json:"device"`
	Cause  string          `json:"cause"`
	At     time.Time       `json:"at"`
	Row    json.RawMessage `json:"row"`
	// Reading is set if the row was understood and the store refused it. Row
	// then holds its values.
	Reading *Refused `json:"reading,omitempty"`
}

// Refused is what a row was understood as.
type Refused struct {
	Time time.Time `json:"time"`
	Key  string    `json:"key,omitempty"`
}

// item leaves the row's bytes alone, so that a retry stores what a fetch would.
func (a Aside) item() (job.Aside, error) {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q%v%s", a.Device, a.Reading, a.Row))
	id := cmp.Or(a.ID, fmt.Sprintf("%x", digest[:16]))
	a.ID = ""
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(a)
	return job.Aside{ID: id, Note: encoded.Bytes()}, err
}

// AsideList returns the list of the source's rows set aside.
func (t Target) AsideList() job.AsideList {
	return job.AsideList{
		Store:      t.Store,
		Collection: t.Collection,
		Prefix:     t.Cursor("aside/"),
		Counter:    t.Cursor("aside-count"),
	}
}

// setAside adds the rows that are not in the list. Rows that find no room hold up no
// others: the start of their window is noted, to find them again.
func (w *Writer) setAside(ctx context.Context, tx *store.Tx, rows []Aside) (added int64, overflowed bool, err error) {
	list := w.AsideList()
	var items []job.Aside
	for _, row := range rows {
		row.At = tx.Now()
		item, err := row.item()
		if err != nil {
			return 0, false, err
		}
		known, err := list.Note(tx, item.ID)
		if err != nil {
			return 0, false, err
		} else if known == nil {
			items = append(items, item)
		}
	}
	added, err = w.changeAside(ctx, tx, items)
	if !errors.Is(err, job.ErrAsideFull) {
		return added, false, err
	}
	from := cmp.Or(w.from, tx.Now())
	earlier, err := w.Overflow(tx)
	if err == nil && (earlier.IsZero() || from.Before(earlier)) {
		err = job.Save(tx, w.Cursor(overflowCursor), from.UTC())
	}
	return added, true, err
}

const overflowCursor = "aside-overflow"

// Overflow returns the start of the earliest window that held a row for which there
// was no room, or the zero time. Format 1 has it after the totals, in milliseconds.
func (t Target) Overflow(from job.Reader) (time.Time, error) {
	totals, err := from.Cursor(t.AsideList().Counter)
	if fields := strings.Fields(string(totals)); err == nil && len(fields) == 3 && fields[2] != "0" {
		ms, err := strconv.ParseInt(fields[2], 10, 64)
		return time.UnixMilli(ms).UTC(), err
	}
	overflow, loadErr := job.Load[time.Time](from, t.Cursor(overflowCursor))
	return overflow, cmp.Or(err, loadErr)
}

// changeAside changes the list, and keeps the overflow of format 1 from being lost with its totals.
func (t Target) changeAside(ctx context.Context, tx *store.Tx, items []job.Aside) (grown int64, err error) {
	if len(items) == 0 {
		return 0, nil
	}
	overflow, err := t.Overflow(tx)
	if err == nil && !overflow.IsZero() {
		err = job.Save(tx, t.Cursor(overflowCursor), overflow)
	}
	if err != nil {
		return 0, err
	}
	return t.AsideList().Set(ctx, tx, items...)
}

// MakeUpOverflow calls refetch if rows found no room and there is some now. It
// forgets them only after that has succeeded.
func (t Target) MakeUpOverflow(ctx context.Context, refetch func(from time.Time) error) error {
	var totals job.AsideTotals
	var overflow time.Time
	err := t.Store.View(ctx, t.Collection, func(snap *store.Snapshot) (err error) {
		totals, overflow, err = t.CountAside(snap)
		return err
	})
	if err != nil || overflow.IsZero() || totals.IsFull() {
		return err
	}
	if err := refetch(overflow); err != nil {
		return err
	}
	return t.Store.SetCursor(ctx, t.Collection, t.Cursor(overflowCursor), nil)
}

// CountAside returns the totals of the rows set aside, and their Overflow.
func (t Target) CountAside(snap *store.Snapshot) (job.AsideTotals, time.Time, error) {
	totals, totalsErr := t.AsideList().Totals(snap)
	overflow, err := t.Overflow(snap)
	return totals, overflow, cmp.Or(totalsErr, err)
}

// ListAside yields the rows set aside that have the given ids, or all, a page at a time.
func (t Target) ListAside(ctx context.Context, ids ...string) iter.Seq2[[]Aside, error] {
	return func(yield func([]Aside, error) bool) {
		for items, err := range t.AsideList().Pages(ctx, ids...) {
			rows := make([]Aside, len(items))
			for i := 0; err == nil && i < len(items); i++ {
				rows[i], err = job.Decode[Aside](items[i].ID, items[i].Note)
				rows[i].ID = items[i].ID
			}
			if !yield(rows, err) || err != nil {
				return
			}
		}
	}
}
