package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A commit stops taking in waiting transactions past these sizes.
const (
	maxGroupEntries = 20_000
	maxGroupBytes   = 8 << 20
)

// Update calls fn once, under the collection's write lock. When it returns
// nil, all that fn did is durable; if fn fails, none of it happened.
//
// Concurrent updates share one commit, so fn may run on another goroutine and
// must be quick: it must not wait on a network or use the Store. Its writes
// stay in memory until then. The commit fails with ErrLeaseLost if ctx
// comes from a lease that has passed on.
func (s *Store) Update(ctx context.Context, collection string, fn func(*Tx) error) error {
	return s.update(collection, &request{ctx: ctx, fn: fn})
}

// UpdateRecords is Update for a function that will touch the given ids. Small
// updates that share a commit then share one look-up too.
func (s *Store) UpdateRecords(ctx context.Context, collection string, ids []string, fn func(*Tx) error) error {
	return s.update(collection, &request{ctx: ctx, fn: fn, ids: ids})
}

// UpdateLarge is Update for a transaction of any size, in flat memory. It
// shares its commit with no other, and fn runs on the caller's goroutine.
func (s *Store) UpdateLarge(ctx context.Context, collection string, fn func(*Tx) error) error {
	return s.update(collection, &request{ctx: ctx, fn: fn, alone: true})
}

// Write applies users' changes in one transaction; see Tx.Write.
func (s *Store) Write(ctx context.Context, collection string, changes ...Change) (outcomes []Outcome, err error) {
	err = s.Update(ctx, collection, func(tx *Tx) error {
		outcomes, err = tx.Write(changes...)
		return err
	})
	return outcomes, err
}

// SetCursor stores one cursor in a transaction of its own; see Tx.SetCursor.
func (s *Store) SetCursor(ctx context.Context, collection, name string, value []byte) error {
	return s.Update(ctx, collection, func(tx *Tx) error {
		tx.SetCursor(name, value)
		return nil
	})
}

type request struct {
	ctx   context.Context
	fn    func(*Tx) error
	ids   []string
	alone bool
	err   error
	done  chan struct{}
}

// writeQueue lines up one process's writes to one collection. Whoever gets
// the turn commits for itself and for those who wait.
type writeQueue struct {
	turn chan struct{}
	// hasEpoch, guarded by turn, is set once this process has started an epoch.
	hasEpoch bool
	// written remembers that some process has logged a change.
	written atomic.Bool

	mu      sync.Mutex
	waiting []*request
}

func (s *Store) update(collection string, req *request) error {
	if err := checkAnyName(collection); err != nil {
		return err
	}
	queue := s.queue(collection)
	req.done = make(chan struct{})
	queue.add(req)
	select {
	case queue.turn <- struct{}{}:
		defer func() { <-queue.turn }()
		if queue.withdraw(req) {
			s.commit(collection, queue, req)
		}
	case <-req.ctx.Done():
		if queue.withdraw(req) {
			return context.Cause(req.ctx)
		}
	case <-req.done:
	}
	<-req.done
	return req.err
}

var errAbandoned = errors.New("the commit was abandoned by a panic")

// commit runs first and then as many waiting requests as fit, and answers them all.
func (s *Store) commit(collection string, queue *writeQueue, first *request) {
	group, err := []*request{first}, errAbandoned
	defer func() {
		for _, req := range group {
			if req.err == nil {
				req.err = err
			}
			close(req.done)
		}
	}()
	staged := stage{spill: first.alone, newEpoch: !queue.hasEpoch, stagedEntries: takeEntries()}
	defer staged.release()
	err = s.backend.Write(first.ctx, collection, func(writer Writer) error {
		staged.writer, staged.now = writer, s.options.Now().UTC().Truncate(time.Microsecond)
		if err := staged.begin(); err != nil {
			return err
		}
		tx := &Tx{stage: &staged, collection: collection, rules: s.Rules(collection)}
		tx.intake = s.intake(first.ctx, collection)
		first.run(tx)
		if first.err != nil {
			return first.err
		}
		for !first.alone && len(staged.entries) < maxGroupEntries && staged.bytes < maxGroupBytes {
			req := queue.next()
			if req == nil {
				break
			}
			group = append(group, req)
			if err := staged.prefetch(req, queue); err != nil {
				return err
			}
			tx.intake = s.intake(req.ctx, collection)
			req.run(tx)
		}
		return staged.finish()
	})
	if err == nil && staged.logged() {
		queue.hasEpoch = true
		s.watchers.wake(collection)
	}
}

func (r *request) run(tx *Tx) {
	r.err = tx.stage.attempt(func() error {
		if r.ctx.Err() != nil {
			return context.Cause(r.ctx)
		}
		if err := r.fn(tx); err != nil {
			return err
		}
		if leases := leasesOf(r.ctx); leases != nil {
			return tx.stage.writer.CheckLeases(leases)
		}
		return nil
	})
}

func (s *Store) queue(collection string) *writeQueue {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queues[collection] == nil {
		s.queues[collection] = &writeQueue{turn: make(chan struct{}, 1)}
	}
	return s.queues[collection]
}

func (q *writeQueue) add(req *request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, req)
}

// withdraw reports whether req was still waiting.
func (q *writeQueue) withdraw(req *request) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.Index(q.waiting, req)
	if at >= 0 {
		q.waiting = slices.Delete(q.waiting, at, at+1)
	}
	return at >= 0
}

// next takes the oldest waiting request, if it can share a commit.
func (q *writeQueue) next() *request {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 || q.waiting[0].alone {
		return nil
	}
	req := q.waiting[0]
	q.waiting[0], q.waiting = nil, q.waiting[1:]
	return req
}
