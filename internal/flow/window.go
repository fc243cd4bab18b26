package flow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/syncline/syncline/internal/store"
)

// maxAhead bounds the records from the far future that a window keeps by id.
// Any other stops its position, and with it pruning, until its time has passed.
const maxAhead = 1000

func (r *scan) window(ctx context.Context, last readState) error {
	r.next.Since = r.now.Add(-r.Window.Std())
	if r.next.Since.Before(last.Since) { // a wider window, or a clock set back
		last = readState{}
	}
	ahead, err := r.snap.Get(last.Ahead...)
	if err != nil {
		return err
	}
	// Ahead is in the order of the log, which brings those that have changed since.
	for _, entry := range slices.DeleteFunc(ahead, func(e store.Entry) bool { return e.Seq > last.Position.Seq }) {
		if err := r.place(ctx, entry, true); err != nil {
			return err
		}
	}
	for entry, err := range r.snap.Log(last.Position.Seq, r.Prefix) {
		err = cmp.Or(err, ctx.Err())
		if err == nil {
			err = r.place(ctx, entry, false)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// place offers a record that is in the window, and sees that the next scan meets it again.
func (r *scan) place(ctx context.Context, entry store.Entry, wasAhead bool) error {
	if !entry.Live() {
		return nil
	}
	at, err := r.timeOf(ctx, r.time, entry)
	if at.IsZero() && r.Time == "" {
		at = entry.UpdatedAt()
	} else if at.IsZero() && err == nil {
		err = fmt.Errorf("%s gives no time", r.time)
	}
	switch {
	case err != nil:
		r.skipped.add(&r.skipped.Invalid, r.Collection, entry.ID, err.Error())
		return nil
	case at.Before(r.next.Since):
		return nil
	case wasAhead || at.Sub(r.now) > r.Window.Std() && len(r.next.Ahead) < maxAhead:
		r.next.Ahead = append(r.next.Ahead, entry.ID)
	default:
		r.next.Position.Seq = min(r.next.Position.Seq, entry.Seq-1)
	}
	return r.offer(ctx, entry)
}
