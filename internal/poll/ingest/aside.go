package ingest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/syncline/syncline/internal/poll/decode"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/store"
)

const (
	asidePrefix    = "aside/"
	asidePage      = 500
	asidePageBytes = 4 << 20
)

// An Aside is a row that could not be stored, kept with the cause.
type Aside struct {
	Device string          `json:"device"`
	Cause  string          `json:"cause"`
	At     time.Time       `json:"at"`
	Row    json.RawMessage `json:"row"`
	// Reading is set if the row was understood and the store refused it. Row
	// then holds its values.
	Reading *Refused `json:"reading,omitempty"`

	cursor string
}

// Refused is what a row was understood as.
type Refused struct {
	Time time.Time `json:"time"`
	Key  string    `json:"key,omitempty"`
}

// encode leaves the row's bytes alone, so that a retry stores what a fetch would.
func (a *Aside) encode() ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(a)
	return encoded.Bytes(), err
}

// setAside keeps each row once, however often it is fetched. Rows that find no
// room hold up no others: the tally notes the window in which to find them again.
func (w *Writer) setAside(tx *store.Tx, rows []Aside) (added int, overflowed bool, err error) {
	if len(rows) == 0 {
		return 0, false, nil
	}
	before, err := w.loadTally(tx.Cursor)
	if err != nil {
		return 0, false, err
	}
	tally := before
	for _, row := range rows {
		digest := sha256.Sum256(fmt.Appendf(nil, "%q%v%s", row.Device, row.Reading, row.Row))
		name := w.Cursor(fmt.Sprintf("%s%x", asidePrefix, digest[:16]))
		if known, err := tx.Cursor(name); err != nil {
			return 0, false, err
		} else if known != nil {
			continue
		}
		if overflowed = tally.full(); overflowed {
			tally.noteOverflow(cmp.Or(w.from, tx.Now()))
			break
		}
		row.At = tx.Now()
		encoded, err := row.encode()
		if err != nil {
			return 0, false, err
		}
		tx.SetCursor(name, encoded)
		tally.Rows, tally.bytes = tally.Rows+1, tally.bytes+int64(len(encoded))
	}
	if tally != before {
		w.storeTally(tx, tally)
	}
	return int(tally.Rows - before.Rows), overflowed, nil
}

// ListAside yields the rows set aside, some hundreds at a time. No snapshot is
// open while the caller has them.
func (t Target) ListAside(ctx context.Context) iter.Seq2[[]Aside, error] {
	return func(yield func([]Aside, error) bool) {
		for after := ""; ; {
			var rows []Aside
			size := 0
			err := t.Store.View(ctx, t.Collection, func(snap *store.Snapshot) error {
				for cursor, err := range snap.Cursors(store.Range{Prefix: t.Cursor(asidePrefix)}.After(after)) {
					if err != nil || len(rows) == asidePage || size > asidePageBytes {
						return err
					}
					row := Aside{cursor: cursor.Name}
					if err := json.Unmarshal(cursor.Value, &row); err != nil {
						return err
					}
					rows, after, size = append(rows, row), cursor.Name, size+len(cursor.Value)
				}
				return nil
			})
			if len(rows) == 0 && err == nil || !yield(rows, err) || err != nil {
				return
			}
		}
	}
}

// RetryAside reads the rows set aside again, and stores those that now give a
// reading beside any others of their instant. It returns how many those are.
func (t Target) RetryAside(ctx context.Context, decoder *decode.Decoder) (stored int, err error) {
	return t.reviseAside(ctx, func(row *Aside) (*Page, bool) {
		var r reading.Reading
		var err error
		if row.Reading != nil {
			r = reading.Reading{Device: row.Device, Time: row.Reading.Time, Key: row.Reading.Key, Values: row.Row}
		} else if r, err = decoder.Row(ctx, row.Row, row.Device); err != nil {
			row.Cause = err.Error()
			return nil, false
		}
		page := t.Prepare(decode.Batch{Readings: []reading.Reading{r}}, true)
		if len(page.rejected) > 0 {
			row.Cause = page.rejected[0].Cause
		}
		return page, len(page.rejected) == 0
	})
}

// DropAside forgets the rows set aside, and returns how many there were.
func (t Target) DropAside(ctx context.Context) (dropped int, err error) {
	return t.reviseAside(ctx, func(*Aside) (*Page, bool) { return &Page{}, true })
}

// reviseAside lets revise change each row's cause, or remove it in favour of a page.
func (t Target) reviseAside(ctx context.Context, revise func(*Aside) (page *Page, remove bool)) (removed int, err error) {
	for rows, err := range t.ListAside(ctx) {
		if err != nil {
			return removed, err
		}
		var mended []row
		revised := map[string][]byte{}
		for _, aside := range rows {
			cause := aside.Cause
			if page, remove := revise(&aside); remove {
				mended, revised[aside.cursor] = append(mended, page.rows...), nil
			} else if aside.Cause != cause {
				if revised[aside.cursor], err = aside.encode(); err != nil {
					return removed, err
				}
			}
		}
		if len(revised) == 0 {
			continue
		}
		gone, err := t.commitRevision(ctx, inOrder(mended), revised)
		if err != nil {
			return removed, err
		}
		removed += gone
	}
	return removed, nil
}

func (t Target) commitRevision(ctx context.Context, mended []row, revised map[string][]byte) (removed int, err error) {
	err = t.Store.Update(ctx, t.Collection, func(tx *store.Tx) error {
		tally, err := t.loadTally(tx.Cursor)
		if err != nil {
			return err
		}
		for name, value := range revised {
			current, err := tx.Cursor(name)
			if err != nil {
				return err
			} else if current == nil {
				continue // Another process got to it first.
			}
			tally.bytes += int64(len(value) - len(current))
			if tx.SetCursor(name, value); value == nil {
				tally.Rows, removed = tally.Rows-1, removed+1
			}
		}
		t.storeTally(tx, tally)
		var instants []*instant
		for _, rows := range byInstant(mended) {
			instants = append(instants, &instant{rows: rows})
		}
		_, err = reconcile(tx, instants, (*instant).add)
		return err
	})
	return removed, err
}
