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
	"time"

	"github.com/syncline/syncline/internal/source/mapping"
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

// The causes of rows that a change of mapping keeps aside.
const (
	causeFormerID = "it was read under a former mapping: fetch its time again, and drop it"
	causeStored   = "its instant is stored under a former mapping"
)

// RetryAside reads the rows set aside again, and stores those that now give a
// reading beside any others of their instant. It returns how many those are.
// It needs the Reader, and the time at which the present mapping came into force.
func (t Target) RetryAside(ctx context.Context, mapped time.Time) (stored int, err error) {
	return t.reviseAside(ctx, func(row *Aside) (*Page, bool) {
		var r mapping.Row
		var err error
		switch {
		case row.Reading == nil:
			r, err = t.Reader.Row(ctx, row.Row, row.Device)
		case row.At.Before(mapped):
			err = errors.New(causeFormerID)
		default:
			r.Device, r.Time, r.Key, r.Values = row.Device, row.Reading.Time, row.Reading.Key, row.Row
		}
		if err != nil {
			row.Cause = err.Error()
			return nil, false
		}
		page := t.PrepareRows([]mapping.Row{r}, nil, true)
		if page.Unusable() > 0 {
			row.Cause = page.rejected[0].Cause
		}
		return page, page.Unusable() == 0
	})
}

// DropAside forgets the rows set aside, and returns how many there were.
func (t Target) DropAside(ctx context.Context) (dropped int, err error) {
	return t.reviseAside(ctx, func(*Aside) (*Page, bool) { return &Page{}, true })
}

// A revision gives a row set aside another cause, or removes it in favour of rows to store.
type revision struct {
	Aside
	remove bool
	rows   []row
}

// reviseAside lets revise change each row's cause, or remove it in favour of a page.
func (t Target) reviseAside(ctx context.Context, revise func(*Aside) (page *Page, remove bool)) (removed int, err error) {
	for rows, err := range t.ListAside(ctx) {
		if err != nil {
			return removed, err
		}
		var revisions []revision
		for _, aside := range rows {
			cause := aside.Cause
			page, remove := revise(&aside)
			if remove {
				revisions = append(revisions, revision{Aside: aside, remove: true, rows: page.rows})
			} else if aside.Cause != cause {
				revisions = append(revisions, revision{Aside: aside})
			}
		}
		if len(revisions) == 0 {
			continue
		}
		gone, err := t.commitRevisions(ctx, revisions)
		if err != nil {
			return removed, err
		}
		removed += gone
	}
	return removed, nil
}

func (t Target) commitRevisions(ctx context.Context, revisions []revision) (removed int, err error) {
	w := t.NewWriter(time.Time{})
	err = t.Store.Update(ctx, t.Collection, func(tx *store.Tx) error {
		tally, err := t.loadTally(tx.Cursor)
		if err != nil {
			return err
		}
		var mended []row
		for _, r := range revisions {
			current, err := tx.Cursor(r.cursor)
			if err != nil {
				return err
			} else if current == nil {
				continue // Another process got to it first.
			}
			rows, err := w.withoutFormer(tx, r.rows)
			if err != nil {
				return err
			} else if len(rows) < len(r.rows) {
				r.Cause, r.remove = causeStored, false
			}
			var value []byte
			if r.remove {
				mended, tally.Rows, removed = append(mended, rows...), tally.Rows-1, removed+1
			} else if value, err = r.encode(); err != nil {
				return err
			}
			tally.bytes += int64(len(value) - len(current))
			tx.SetCursor(r.cursor, value)
		}
		t.storeTally(tx, tally)
		_, err = reconcile(tx, instantsOf(inOrder(mended)), (*instant).add)
		return err
	})
	return removed, err
}
