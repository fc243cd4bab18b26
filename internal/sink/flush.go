package sink

import (
	"context"
	"errors"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

const flushPoll = 100 * time.Millisecond

// Flush delivers what is pending, carries out orders, and returns; at the
// first failure, with its error. If another process runs the sink, Flush calls
// waiting once and waits for that process instead.
func (s *Sink) Flush(ctx context.Context, waiting func()) error {
	if err := s.aside.StoreTotals(ctx); err != nil {
		return err
	}
	var watched *flushGoal
	for {
		leased, release, err := s.store.TryLease(ctx, s.Lease())
		if err == nil {
			r := s.newRunner()
			defer release()
			defer r.disconnect()
			return r.attempt(leased)
		}
		if !errors.Is(err, store.ErrLeaseHeld) {
			return err
		}
		if watched == nil {
			waiting()
			watched, err = s.nudge(ctx)
			if err != nil {
				return err
			}
		}
		if err := job.Sleep(ctx, flushPoll); err != nil {
			return err
		}
		if done, err := s.reached(ctx, watched); done || err != nil {
			return err
		}
	}
}

// flushGoal is the log's head, and the count of failures, when a wait began.
type flushGoal struct{ head, failures int64 }

func (s *Sink) nudge(ctx context.Context) (*flushGoal, error) {
	head, err := job.Head(ctx, s.store, s.Collection)
	if err != nil {
		return nil, err
	}
	goal := &flushGoal{head: head.Seq}
	return goal, s.orders.Give(ctx, func(tx *store.Tx, o *orders) error {
		st, err := job.Load[state](tx, s.stateCursor())
		goal.failures = st.Failures
		o.Nudge++
		return err
	})
}

func (s *Sink) reached(ctx context.Context, goal *flushGoal) (done bool, err error) {
	st, err := s.load(ctx)
	switch {
	case err != nil:
		return false, err
	case st.IsFailing() && st.Failures > goal.failures:
		return false, errors.New(st.LastError)
	case st.IsFailing() || st.orders.pending(&st.state):
		return false, nil
	case st.Checkpoint.Scope != "" && st.Checkpoint.Scope != s.scope():
		return false, errors.New("the running process has another collection or prefix for this sink: restart it")
	}
	through, err := s.Delivered(ctx)
	if err != nil {
		return false, err
	}
	return store.Query(ctx, s.store, s.Collection, func(snap *store.Snapshot) (bool, error) {
		for entry, err := range snap.Log(through, s.Prefix) {
			return entry.Seq > goal.head, err
		}
		return true, nil
	})
}
