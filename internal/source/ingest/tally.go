package ingest

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// A source sets no further row aside once it has reached either of these.
const (
	MaxAside      = 100_000
	MaxAsideBytes = 256 << 20
)

const tallyCursor = "aside-count"

// A Tally sums up the rows set aside.
type Tally struct {
	Rows, bytes int64
	// overflow is Overflow in Unix milliseconds, or zero.
	overflow int64
}

func (t *Tally) full() bool { return t.Rows >= MaxAside || t.bytes >= MaxAsideBytes }

func (t *Tally) noteOverflow(from time.Time) {
	// Zero stands for none, and a millisecond too early does no harm.
	if at := cmp.Or(from.UnixMilli(), -1); t.overflow == 0 || at < t.overflow {
		t.overflow = at
	}
}

// Overflow returns the start of the earliest window that held a row for which
// there was no room, or the zero time.
func (t *Tally) Overflow() time.Time {
	if t.overflow == 0 {
		return time.Time{}
	}
	return time.UnixMilli(t.overflow).UTC()
}

// TallyAside reads one cursor.
func (t Target) TallyAside(snap *store.Snapshot) (Tally, error) { return t.loadTally(snap.Cursor) }

func (t Target) loadTally(cursor func(name string) ([]byte, error)) (tally Tally, err error) {
	text, err := cursor(t.Cursor(tallyCursor))
	fields, numbers := []*int64{&tally.Rows, &tally.bytes, &tally.overflow}, strings.Fields(string(text))
	for i := 0; err == nil && i < min(len(fields), len(numbers)); i++ {
		*fields[i], err = strconv.ParseInt(numbers[i], 10, 64)
	}
	return tally, err
}

func (t Target) storeTally(tx *store.Tx, tally Tally) {
	tx.SetCursor(t.Cursor(tallyCursor), fmt.Append(nil, tally.Rows, max(tally.bytes, 0), tally.overflow))
}

// MakeUpOverflow calls refetch if rows found no room and there is some now. It
// forgets them only after that has succeeded.
func (t Target) MakeUpOverflow(ctx context.Context, refetch func(from time.Time) error) error {
	before, err := t.loadTally(func(name string) ([]byte, error) { return t.Store.Cursor(ctx, t.Collection, name) })
	if err != nil || before.overflow == 0 || before.full() {
		return err
	}
	if err := refetch(before.Overflow()); err != nil {
		return err
	}
	return t.Store.Update(ctx, t.Collection, func(tx *store.Tx) error {
		tally, err := t.loadTally(tx.Cursor)
		if err == nil && !tally.full() {
			tally.overflow = 0
			t.storeTally(tx, tally)
		}
		return err
	})
}
