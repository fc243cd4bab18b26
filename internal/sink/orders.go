package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// maxNamed is the most ids that a retry order lists; past it, all are retried.
const maxNamed = 1000

// ErrNotAside reports an id that is not among the records set aside.
var ErrNotAside = errors.New("is not set aside")

// orders are what users have asked of a sink. Each kind is counted, and is
// pending until the state shows the same count.
type orders struct {
	Replay int64     `json:"replay,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	Retry  int64     `json:"retry,omitempty"`
	// IDs are the records to retry; none means all.
	IDs []string `json:"ids,omitempty"`
	// Nudge only ends the pause after a failure.
	Nudge int64 `json:"nudge,omitempty"`
}

func (o *orders) pending(st *state) bool {
	return o.Replay != st.Checkpoint.Replay || o.Retry != st.Retry
}

// Replay orders the sink to deliver again what this node stored since a time;
// with the zero time, or if an earlier replay has yet to start, everything.
func (s *Sink) Replay(ctx context.Context, since time.Time) error {
	return s.order(ctx, func(_ *store.Tx, _ *state, o *orders) error {
		o.Replay, o.Since = o.Replay+1, since.UTC()
		return nil
	})
}

// Retry orders the sink to send records that are set aside, as they are now:
// those named, or all. It returns how many they are.
func (s *Sink) Retry(ctx context.Context, ids ...string) (count int64, err error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	err = s.order(ctx, func(tx *store.Tx, st *state, o *orders) error {
		if count = int64(len(ids)); count == 0 {
			count = st.Aside
		}
		waiting := o.Retry != st.Retry
		if !waiting {
			o.IDs = nil
		}
		all := len(ids) == 0 || waiting && len(o.IDs) == 0
		if o.IDs = append(o.IDs, ids...); all || len(o.IDs) > maxNamed {
			o.IDs = nil
		}
		o.Retry++
		return s.checkAside(tx, ids)
	})
	return count, err
}

func (s *Sink) checkAside(from reader, ids []string) error {
	for _, id := range ids {
		if note, err := from.Cursor(s.asideCursor(id)); err != nil {
			return err
		} else if note == nil {
			return fmt.Errorf("record %.80q %w", id, ErrNotAside)
		}
	}
	return nil
}

func (s *Sink) order(ctx context.Context, edit func(*store.Tx, *state, *orders) error) error {
	return s.store.Update(ctx, stateCollection, func(tx *store.Tx) error {
		st, o, err := s.readState(tx)
		if err == nil {
			err = edit(tx, &st, &o)
		}
		if err == nil {
			_, err = tx.Write(store.Change{ID: s.Name, Data: encode(o)})
		}
		return err
	})
}
