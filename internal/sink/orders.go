package sink

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// maxNamed is the most ids that a retry order lists; past it, all are retried.
const maxNamed = 1000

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

// count grows with each order.
func (o *orders) count() int64 { return o.Replay + o.Retry + o.Nudge }

// Replay orders the sink to deliver again what this node stored since a time;
// with the zero time, or if an earlier replay has yet to start, everything.
func (s *Sink) Replay(ctx context.Context, since time.Time) error {
	return s.orders.Give(ctx, func(_ *store.Tx, o *orders) error {
		o.Replay, o.Since = o.Replay+1, since.UTC()
		return nil
	})
}

// Retry orders the sink to send records that are set aside, as they are now:
// those named, or all. It returns how many they are.
func (s *Sink) Retry(ctx context.Context, ids ...string) (int64, error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	before, err := s.load(ctx)
	if err != nil {
		return 0, err
	}
	err = s.orders.Give(ctx, func(tx *store.Tx, o *orders) error {
		st, err := job.Load[state](tx, s.stateCursor())
		if err != nil {
			return err
		}
		waiting := o.Retry != st.Retry
		if !waiting {
			o.IDs = nil
		}
		all := len(ids) == 0 || waiting && len(o.IDs) == 0
		o.IDs = append(o.IDs, ids...)
		if all || len(o.IDs) > maxNamed {
			o.IDs = nil
		}
		o.Retry++
		return s.aside.Check(tx, ids...)
	})
	return cmp.Or(int64(len(ids)), before.aside.Items), err
}
