package sink

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

const (
	// The pause after a failure doubles between these.
	firstPause = 250 * time.Millisecond
	lastPause  = 15 * time.Second
	// linger lets changes gather, so that a busy collection goes in batches.
	linger = 50 * time.Millisecond
	// idleTimeout is how long an unused connection stays open.
	idleTimeout = 5 * time.Minute
	// patience is how many timeouts in a row it takes to shrink the batch.
	patience = 3
)

// runner is a sink at work, under its lease.
type runner struct {
	*Sink
	session Session
	state   state
	// at is the checkpoint that the next commit builds on.
	at checkpoint
	// read is at.Position, or further if the log holds nothing for the sink there.
	read store.Position
	// aside holds at least the ids that are set aside.
	aside map[string]bool
	// limit is Batch, or less on a link too slow for it.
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
	r := s.newRunner()
	defer r.disconnect()

	for pause := firstPause; ctx.Err() == nil; {
		failure := r.attempt(ctx)
		if failure == nil {
			pause = firstPause
			if err := r.awaitWork(ctx, changes.C, ordered.C); err != nil {
				return err
			}
			continue
		}
		wait := pause
		if busy, ok := errors.AsType[*Busy](failure); ok {
			wait = max(wait, busy.Wait)
		}
		_ = job.SleepUnless(ctx, wait, ordered.C)
		pause = min(2*pause, lastPause)
	}
	return nil
}

// awaitWork returns when there is something to do, or ctx has ended.
func (r *runner) awaitWork(ctx context.Context, changes, ordered <-chan struct{}) error {
	idle := time.After(idleTimeout)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ordered:
			return nil
		case <-idle:
			r.disconnect()
		case <-changes:
			time.Sleep(linger)
			next, err := r.readPage(ctx, r.read, 1, 0)
			if ctx.Err() != nil || errors.Is(err, errLogChanged) {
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
		if r.state.FailingSince.IsZero() {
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
		if r.timeouts++; r.timeouts >= patience {
			r.limit = max(1, r.limit/4)
		}
	}
	message := brief(err)
	if r.state.FailingSince.IsZero() || r.state.LastError != message {
		r.log.Warn("cannot deliver", "error", message)
	}
	return errors.Join(err, r.edit(ctx, func(tx *store.Tx, st *state) error {
		st.Failures, st.LastError, st.LastErrorAt = st.Failures+1, message, tx.Now()
		if st.FailingSince.IsZero() {
			st.FailingSince = tx.Now()
		}
		return nil
	}))
}

func (r *runner) edit(ctx context.Context, edit func(*store.Tx, *state) error) error {
	st, err := r.editState(ctx, edit)
	if err != nil {
		return err
	}
	if st.FailingSince.IsZero() && !r.state.FailingSince.IsZero() {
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
