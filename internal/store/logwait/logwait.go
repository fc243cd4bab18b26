// Package logwait lets many readers wait for changes to their own ids. Each
// commit is read once for all of them, and wakes only those whom it concerns.
package logwait

import (
	"context"
	"sync"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/store"
)

// An Interest is what a reader waits for in one collection.
type Interest struct {
	Collection string
	After      store.Position
	Scope      auth.Scope
	// SkipFrom, unless zero, ignores the entries that carry this peer's tag.
	SkipFrom uint64
}

func (i Interest) wants(entry *store.Entry) bool {
	return entry.Seq > i.After.Seq && i.Scope.Contains(entry.ID) && (i.SkipFrom == 0 || entry.From != i.SkipFrom)
}

// A Waiter is safe for concurrent use. It does nothing while nobody waits.
type Waiter struct {
	store *store.Store

	mu    sync.Mutex
	tails map[string]*tail
}

// New returns a waiter on the logs of a store.
func New(s *store.Store) *Waiter {
	return &Waiter{store: s, tails: map[string]*tail{}}
}

// Wait returns nil once there may be something to read for an interest: a change
// that it wants, or a log that no longer knows its position. If ctx ends first,
// it returns the cause.
//
// Either way, through holds for each interest a position up to which the log
// has nothing for it. Reading on from there spares a reader of a quiet prefix
// the rest of a busy collection.
func (w *Waiter) Wait(ctx context.Context, interests ...Interest) (through []store.Position, err error) {
	wake := make(chan struct{}, 1)
	through = make([]store.Position, len(interests))
	for i, interest := range interests {
		through[i] = interest.After
	}
	for i, interest := range interests {
		r := &reader{Interest: interest, wake: wake, through: interest.After}
		t := w.acquire(interest.Collection)
		defer func() {
			through[i] = t.leave(r)
			w.release(t)
		}()
		if err := t.join(ctx, r); err != nil {
			return through, err
		}
	}
	select {
	case <-wake:
		return through, nil
	case <-ctx.Done():
		return through, context.Cause(ctx)
	}
}

func (w *Waiter) acquire(collection string) *tail {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.tails[collection]
	if t == nil {
		t = newTail(w.store, collection)
		w.tails[collection] = t
	}
	t.users++
	return t
}

func (w *Waiter) release(t *tail) {
	w.mu.Lock()
	t.users--
	unused := t.users == 0
	if unused {
		delete(w.tails, t.collection)
	}
	w.mu.Unlock()
	if unused {
		t.close()
	}
}
