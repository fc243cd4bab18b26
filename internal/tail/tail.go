// Package tail lets many readers wait for changes to the ids that they follow.
// One goroutine a collection reads each commit once and wakes only those whom
// it concerns, so a write costs the same however many wait.
package tail

import (
	"context"
	"sync"

	"github.com/syncline/syncline/internal/store"
)

// An Interest is what one reader waits for in one collection.
type Interest struct {
	Collection string
	// After is how far the reader has read.
	After store.Position
	// Prefixes selects the ids; the empty prefix selects all.
	Prefixes []string
	// Skip, unless zero, ignores the entries whose From it equals.
	Skip uint64
}

// A Tailer runs nothing while nobody waits, so it needs no closing.
type Tailer struct {
	store *store.Store

	mu   sync.Mutex
	logs map[string]*log
}

// New returns a tailer of st's collections.
func New(st *store.Store) *Tailer { return &Tailer{store: st, logs: map[string]*log{}} }

// Wait returns nil once any interest has reason to read its log: a change that
// it selects, or a position that is unknown or far behind. However it returns,
// it has moved each After past the entries that it found not to match.
func (t *Tailer) Wait(ctx context.Context, interests ...*Interest) error {
	wake := make(chan error, 1)
	for _, interest := range interests {
		w := &waiter{Interest: interest, wake: wake}
		defer t.leave(t.join(w), w)
	}
	select {
	case err := <-wake:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *Tailer) join(w *waiter) *log {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.logs[w.Collection]
	if l == nil {
		l = startLog(t.store, w.Collection)
		t.logs[w.Collection] = l
	}
	l.users++
	l.add(w)
	return l
}

func (t *Tailer) leave(l *log, w *waiter) {
	l.remove(w)
	t.mu.Lock()
	l.users--
	last := l.users == 0
	if last {
		delete(t.logs, w.Collection)
	}
	t.mu.Unlock()
	if last {
		l.stop()
	}
}
