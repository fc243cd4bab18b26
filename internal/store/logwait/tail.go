package logwait

import (
	"context"
	"errors"
	"sync"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// A reader is one interest of one Wait.
type reader struct {
	Interest
	wake chan<- struct{}
	// through is how far the reader's own look at the log found nothing.
	through store.Position
	// caughtUp says that this look reached the end of the log.
	caughtUp bool

	// Guarded by the tail's mu.
	woken bool
	// quiet is how far the tail found nothing, once it no longer looks.
	quiet store.Position
}

// A tail reads what is committed to one collection, while it has readers.
//
// A reader is listed first and then looks at the log itself. Whatever its
// snapshot lacks, the tail reads later, with the reader on its list.
type tail struct {
	store      *store.Store
	collection string
	users      int // guarded by the Waiter's mu

	startMu sync.Mutex
	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	at store.Position
	// byPrefix lists the readers that are not woken: by a prefix's length,
	// then by the prefix. An id costs one look-up for each length.
	byPrefix map[int]map[string]map[*reader]struct{}
}

func newTail(s *store.Store, collection string) *tail {
	return &tail{store: s, collection: collection, byPrefix: map[int]map[string]map[*reader]struct{}{}}
}

func (t *tail) start(ctx context.Context) error {
	t.startMu.Lock()
	defer t.startMu.Unlock()
	if t.stop != nil {
		return nil
	}
	watcher, err := t.store.Watch(t.collection)
	if err != nil {
		return err
	}
	head, err := job.Head(ctx, t.store, t.collection)
	if err != nil {
		watcher.Close()
		return err
	}
	t.moveTo(head)
	ctx, t.stop = context.WithCancel(context.WithoutCancel(ctx))
	t.running.Go(func() {
		defer watcher.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case <-watcher.C:
			}
			// The readers meet the error themselves, when they read.
			if t.store.View(ctx, t.collection, t.read) != nil {
				t.wakeAll()
			}
		}
	})
	return nil
}

// close stops the tail. Only its last user calls it.
func (t *tail) close() {
	if t.stop != nil {
		t.stop()
		t.running.Wait()
	}
}

func (t *tail) read(snap *store.Snapshot) error {
	_, err := job.ReadLog(snap, t.at, "", t.offer)
	if errors.Is(err, job.ErrSetBack) {
		t.wakeAll()
	} else if err != nil {
		return err
	}
	t.moveTo(snap.Head())
	return nil
}

func (t *tail) moveTo(p store.Position) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.at = p
}

// offer wakes those who want the entry, and reports whether anyone still waits.
func (t *tail) offer(entry *store.Entry) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for length, prefixes := range t.byPrefix {
		if length > len(entry.ID) {
			continue
		}
		for r := range prefixes[entry.ID[:length]] {
			if r.wants(entry) {
				t.wake(r)
			}
		}
	}
	return len(t.byPrefix) > 0
}

func (t *tail) wakeAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, prefixes := range t.byPrefix {
		for _, readers := range prefixes {
			for r := range readers {
				t.wake(r)
			}
		}
	}
}

// wake is called with mu locked.
func (t *tail) wake(r *reader) {
	t.unlist(r)
	r.woken = true
	job.Wake(r.wake)
}

func (t *tail) join(ctx context.Context, r *reader) error {
	if r.Scope.Empty() {
		return nil
	}
	if err := t.start(ctx); err != nil {
		return err
	}
	t.list(r)
	err := t.store.View(ctx, t.collection, r.look)
	if err == nil && !r.caughtUp {
		job.Wake(r.wake)
	}
	return err
}

func (r *reader) look(snap *store.Snapshot) (err error) {
	r.through, err = job.ReadLog(
		snap, r.After, r.Scope.CommonPrefix(), func(entry *store.Entry) bool { return !r.wants(entry) },
	)
	if errors.Is(err, job.ErrSetBack) {
		return nil
	}
	r.caughtUp = err == nil && r.through == snap.Head()
	return err
}

// leave returns how far the log has nothing for the reader.
func (t *tail) leave(r *reader) store.Position {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !r.woken {
		t.unlist(r)
	}
	if r.caughtUp && r.quiet.Seq > r.through.Seq {
		return r.quiet
	}
	return r.through
}

func (t *tail) list(r *reader) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, prefix := range r.Scope {
		prefixes := t.byPrefix[len(prefix)]
		if prefixes == nil {
			prefixes = map[string]map[*reader]struct{}{}
			t.byPrefix[len(prefix)] = prefixes
		}
		if prefixes[prefix] == nil {
			prefixes[prefix] = map[*reader]struct{}{}
		}
		prefixes[prefix][r] = struct{}{}
	}
}

// unlist is called with mu locked.
func (t *tail) unlist(r *reader) {
	r.quiet = t.at
	for _, prefix := range r.Scope {
		prefixes := t.byPrefix[len(prefix)]
		delete(prefixes[prefix], r)
		if len(prefixes[prefix]) == 0 {
			delete(prefixes, prefix)
		}
		if len(prefixes) == 0 {
			delete(t.byPrefix, len(prefix))
		}
	}
}
