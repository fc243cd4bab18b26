package ingest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/syncline/syncline/internal/poll/decode"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/store"
)

// MaxAside is the most rows that a source keeps aside.
const MaxAside = 100_000

// ErrAsideFull fails a query whose unusable rows find no room, so that its
// cursor stays and they are not lost.
var ErrAsideFull = fmt.Errorf("%d rows are set aside, which is the limit: retry or drop them with the aside command", MaxAside)

const (
	asidePrefix  = "aside/"
	asideCounter = "aside-count"
	asidePage    = 500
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

// setAside keeps each row once, however often it is fetched.
func (t Target) setAside(tx *store.Tx, rows []Aside) (added int, full bool, err error) {
	if len(rows) == 0 {
		return 0, false, nil
	}
	count, err := t.countAside(tx.Cursor)
	if err != nil {
		return 0, false, err
	}
	for _, row := range rows {
		digest := sha256.Sum256(fmt.Appendf(nil, "%q%v%s", row.Device, row.Reading, row.Row))
		name := t.Cursor(fmt.Sprintf("%s%x", asidePrefix, digest[:16]))
		if known, err := tx.Cursor(name); err != nil {
			return 0, false, err
		} else if known != nil {
			continue
		}
		if full = count+added >= MaxAside; full {
			break
		}
		row.At = tx.Now()
		encoded, err := row.encode()
		if err != nil {
			return 0, false, err
		}
		tx.SetCursor(name, encoded)
		added++
	}
	if added > 0 {
		tx.SetCursor(t.Cursor(asideCounter), strconv.AppendInt(nil, int64(count+added), 10))
	}
	return added, full, nil
}

func (t Target) countAside(cursor func(name string) ([]byte, error)) (int, error) {
	text, err := cursor(t.Cursor(asideCounter))
	if text == nil {
		return 0, err
	}
	return strconv.Atoi(string(text))
}

// CountAside returns how many rows are set aside.
func (t Target) CountAside(snap *store.Snapshot) (int, error) { return t.countAside(snap.Cursor) }

// ListAside yields the rows set aside, some hundreds at a time. No snapshot is
// open while the caller has them.
func (t Target) ListAside(ctx context.Context) iter.Seq2[[]Aside, error] {
	return func(yield func([]Aside, error) bool) {
		for after := ""; ; {
			var rows []Aside
			err := t.Store.View(ctx, t.Collection, func(snap *store.Snapshot) error {
				for cursor, err := range snap.Cursors(store.Range{Prefix: t.Cursor(asidePrefix)}.After(after)) {
					if err != nil || len(rows) == asidePage {
						return err
					}
					row := Aside{cursor: cursor.Name}
					if err := json.Unmarshal(cursor.Value, &row); err != nil {
						return err
					}
					rows, after = append(rows, row), cursor.Name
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
		gone, err := t.commitRevision(ctx, inOrder(mended), revised)
		if removed += gone; err != nil {
			return removed, err
		}
	}
	return removed, nil
}

func (t Target) commitRevision(ctx context.Context, mended []row, revised map[string][]byte) (removed int, err error) {
	err = t.Store.Update(ctx, t.Collection, func(tx *store.Tx) error {
		count, err := t.countAside(tx.Cursor)
		if err != nil {
			return err
		}
		for name, value := range revised {
			if current, err := tx.Cursor(name); err != nil {
				return err
			} else if current == nil {
				continue // Another process got to it first.
			}
			if tx.SetCursor(name, value); value == nil {
				removed++
				tx.SetCursor(t.Cursor(asideCounter), strconv.AppendInt(nil, int64(count-removed), 10))
			}
		}
		var instants []*instant
		for _, rows := range byInstant(mended) {
			instants = append(instants, &instant{rows: rows})
		}
		_, err = reconcile(tx, instants, (*instant).add)
		return err
	})
	return removed, err
}
