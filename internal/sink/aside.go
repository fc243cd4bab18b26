package sink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// errAsideFull stops a sink, since it could not account for another refusal.
var errAsideFull = fmt.Errorf("%w; the sink goes on once sink retry or sink dismiss has made room", job.ErrAsideFull)

// Aside is a record that the sink has passed over. It is tried again when it
// changes, and on request.
type Aside struct {
	ID     string    `json:"id,omitempty"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// Aside lists up to limit records that are set aside, in byte order of id,
// starting after the given one.
func (s *Sink) Aside(ctx context.Context, after string, limit int) ([]Aside, error) {
	items, err := store.Query(ctx, s.store, stateCollection, func(snap *store.Snapshot) ([]job.Aside, error) {
		return s.aside.Page(snap, after, limit)
	})
	if err != nil {
		return nil, err
	}
	list := make([]Aside, len(items))
	for i, item := range items {
		list[i], err = job.Decode[Aside](item.ID, item.Note)
		if err != nil {
			return nil, err
		}
		list[i].ID = item.ID
	}
	return list, nil
}

// Dismiss gives up on records that are set aside: those named, or all. They
// stay in the collection. It returns how many they were.
func (s *Sink) Dismiss(ctx context.Context, ids ...string) (int64, error) {
	return s.aside.Dismiss(ctx, ids...)
}

// updateAside takes the settled records off the list, and sets the refused ones aside.
// If some find no room it stores the others, and fails with errAsideFull.
func (r *runner) updateAside(ctx context.Context, settled []string, refused Refusals) error {
	var items []job.Aside
	for _, id := range settled {
		items = append(items, job.Aside{ID: id})
	}
	for id, reason := range refused {
		items = append(
			items, job.Aside{ID: id, Note: encode(Aside{Reason: job.Brief(reason), At: r.store.Now().UTC()})},
		)
		r.asideIDs[id] = true
	}
	if len(items) == 0 {
		return nil
	}
	var full error
	err := r.edit(ctx, func(tx *store.Tx, st *state) error {
		st.Refusals += int64(len(refused))
		_, err := r.aside.Set(ctx, tx, items...)
		if errors.Is(err, job.ErrAsideFull) {
			full, err = errAsideFull, nil
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, id := range settled {
		delete(r.asideIDs, id)
	}
	return full
}
