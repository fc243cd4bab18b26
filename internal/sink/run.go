package sink

import (
	"context"
	"errors"
	"net"
	"reflect"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

const (
	// linger lets changes gather, so that a busy collection goes in batches.
	linger = 50 * time.Millisecond
	// idleTimeout is how long an unused connection stays open.
	idleTimeout = 5 * time.Minute
	// maxTimeouts is how many timeouts in a row it takes to shrink the batch.
	maxTimeouts = 3
)

var backoff = job.Backoff{First: 250 * time.Millisecond, Last: 15 * time.Second}

// runner is a sink at work, under its lease.
type runner struct {
	*Sink
	session Session
	state   state
	// at is the checkpoint that the next commit builds on.
	at checkpoint
	// read is at.Position, or further if the log holds nothing for the sink there.
	read store.Position
	// asideIDs has the ids that are set aside, and perhaps some that were dismissed since.
	asideIDs map[string]bool
	// ordersSeen is the count of the orders when they were last read.
	ordersSeen int64
	// limit is Batch, or less on a network too slow for it.
	limit    int
	timeouts int
}

func (s *Sink) newRunner() *runner { return &runner{Sink: s, limit: s.Batch} }

// Run delivers until ctx ends, and outlasts any failure of the destination.
// The caller holds the sink's lease.
func (s *Sink) Run(ctx context.Context) error {
	changes, err := s.store.Watch(s.Collection)
	if err != nil {
		return err
	}
	defer changes.Close()
	ordered, err := s.store.Watch(stateCollection)
	if err != nil {
		return err
	}
	defer ordered.Close()
	if err := s.aside.StoreTotals(ctx); err != nil {
		return err
	}
	r := s.newRunner()
	defer r.disconnect()

	for failures := 0; ctx.Err() == nil; {
		if err := r.attempt(ctx); err != nil {
			failures++
			pause := backoff.After(failures)
			if busy, ok := errors.AsType[*Busy](err); ok {
				pause = max(pause, busy.Wait)
			}
			r.pause(ctx, pause, ordered.C)
			continue
		}
		failures = 0
		if err := r.awaitWork(ctx, changes.C, ordered.C); err != nil {
			return err
		}
	}
	return nil
}

// pause waits for d, or until there is a new order or ctx has ended.
func (r *runner) pause(ctx context.Context, d time.Duration, ordered <-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	for job.SleepUnless(ctx, d, ordered) == nil {
		if r.hasNewOrders(ctx) {
			return
		}
	}
}

// hasNewOrders checks a watcher's signal, which also comes for other sinks and for no
// reason. If the orders cannot be read, the next signal brings another try.
func (r *runner) hasNewOrders(ctx context.Context) bool {
	o, err := r.orders.Read(ctx)
	return err == nil && o.count() != r.ordersSeen
}

// awaitWork returns when there is something to do, or ctx has ended.
func (r *runner) awaitWork(ctx context.Context, changes, ordered <-chan struct{}) error {
	idle := time.After(idleTimeout)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ordered:
			if r.hasNewOrders(ctx) {
				return nil
			}
		case <-idle:
			r.disconnect()
		case <-changes:
			time.Sleep(linger)
			next, err := r.readPage(ctx, r.read, 1, 0)
			if ctx.Err() != nil || errors.Is(err, job.ErrSetBack) {
				return nil
			}
			if err != nil || len(next.messages) > 0 || r.farBehind(next.end) {
				return err
			}
			r.read = next.end
		}
	}
}

// attempt catches up, and records how that went.
func (r *runner) attempt(ctx context.Context) error {
	reused := r.session != nil
	err := r.catchUp(ctx)
	if _, busy := errors.AsType[*Busy](err); err != nil && reused && !busy && ctx.Err() == nil {
		// Servers drop idle connections, which is no failure to report.
		r.disconnect()
		err = r.catchUp(ctx)
	}
	if err == nil {
		r.limit, r.timeouts = r.Batch, 0
		if !r.state.IsFailing() {
			return nil
		}
		return r.edit(ctx, func(_ *store.Tx, st *state) error {
			st.FailingSince = time.Time{}
			return nil
		})
	}
	r.disconnect()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if slow, ok := errors.AsType[net.Error](err); ok && slow.Timeout() {
		r.timeouts++
		if r.timeouts >= maxTimeouts {
			r.limit = max(1, r.limit/4)
		}
	}
	// The runner's copy tells what is news even while the store takes no write.
	if r.state.Fail(r.store.Now(), err) {
		r.log.Warn("cannot deliver", "error", r.state.LastError)
	}
	return errors.Join(err, r.edit(ctx, func(tx *store.Tx, st *state) error {
		st.Fail(tx.Now(), err)
		return nil
	}))
}

// edit changes the stored state in a transaction, and keeps what it became.
func (r *runner) edit(ctx context.Context, edit func(*store.Tx, *state) error) error {
	var st state
	err := r.store.Update(ctx, stateCollection, func(tx *store.Tx) error {
		before, err := job.Load[state](tx, r.stateCursor())
		if err != nil {
			return err
		}
		st = before
		if err := edit(tx, &st); err != nil || reflect.DeepEqual(st, before) {
			return err
		}
		return job.Save(tx, r.stateCursor(), st)
	})
	if err != nil {
		return err
	}
	if r.state.IsFailing() && !st.IsFailing() {
		r.log.Info("delivering again")
	}
	r.state = st
	return nil
}

func (r *runner) disconnect() {
	if r.session != nil {
		r.session.Close()
		r.session = nil
	}
}
