package logwait

import (
	"context"
	"sync"

	"github.com/syncline/syncline/internal/store"
)

// A follower is one interest of one Wait.
type follower struct {
	Interest
	wake chan<- struct{}
	// through is how far the follower's own look at the log found nothing.
	through store.Position
	// caughtUp says that this look reached the end of the log.
	caughtUp bool

	// Guarded by the tail's mu.
	woken bool
	// quiet is how far the tail found nothing, once it no longer looks.
	quiet store.Position
}

// A tail reads what is committed to one collection, while it has followers.
//
// A follower is listed first and then looks at the log itself. Whatever its
// snapshot lacks, the tail reads later, with the follower on its list.
type tail struct {
	store      *store.Store
	collection string
	users      int // guarded by the Waiter's mu

	startMu sync.Mutex
	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	at store.Position
	// byPrefix lists the followers that are not woken: by a prefix's length,
	// then by the prefix. An id costs one look-up for each length.
	byPrefix map[int]map[string]map[*follower]struct{}
}

func newTail(s *store.Store, collection string) *tail {
	return &tail{store: s, collection: collection, byPrefix: map[int]map[string]map[*follower]struct{}{}}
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
	err = t.store.View(ctx, t.collection, func(snap *store.Snapshot) error {
		t.moveTo(snap.Head())
		return nil
	})
	if err != nil {
		watcher.Close()
		return err
	}
	ctx, t.stop = context.WithCancel(context.WithoutCancel(ctx))
	t.running.Go(func() {
		defer watcher.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case <-watcher.C:
			}
			// The followers meet the error themselves, when they read.
			if t.store.View(ctx, t.collection, t.read) != nil {
				t.wakeAll()
			}
		}
	})
	return nil
}

// close is for the last user.
func (t *tail) close() {
	if t.stop != nil {
		t.stop()
		t.running.Wait()
	}
}

func (t *tail) read(snap *store.Snapshot) error {
	known, err := snap.Knows(t.at)
	if err != nil {
		return err
	}
	if !known {
		t.wakeAll()
		t.moveTo(snap.Head())
		return nil
	}
	for entry, err := range snap.Log(t.at.Seq, "") {
		if err != nil {
			return err
		}
		if !t.offer(entry) {
			break
		}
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
func (t *tail) offer(entry store.Entry) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for length, prefixes := range t.byPrefix {
		if length > len(entry.ID) {
			continue
		}
		for f := range prefixes[entry.ID[:length]] {
			if f.wants(entry) {
				t.wake(f)
			}
		}
	}
	return len(t.byPrefix) > 0
}

func (t *tail) wakeAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, prefixes := range t.byPrefix {
		for _, followers := range prefixes {
			for f := range followers {
				t.wake(f)
			}
		}
	}
}

// wake needs mu.
func (t *tail) wake(f *follower) {
	t.unlist(f)
	f.woken = true
	f.signal()
}

func (f *follower) signal() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (t *tail) join(ctx context.Context, f *follower) error {
	if f.Scope.Empty() {
		return nil
	}
	if err := t.start(ctx); err != nil {
		return err
	}
	t.list(f)
	err := t.store.View(ctx, t.collection, f.look)
	if err == nil && !f.caughtUp {
		f.signal()
	}
	return err
}

func (f *follower) look(snap *store.Snapshot) error {
	if known, err := snap.Knows(f.After); !known {
		return err
	}
	for entry, err := range snap.Log(f.After.Seq, f.Scope.CommonPrefix()) {
		if err != nil {
			return err
		}
		if f.wants(entry) {
			f.through = snap.At(entry.Seq - 1)
			return nil
		}
	}
	f.through, f.caughtUp = snap.Head(), true
	return nil
}

// leave returns how far the log has nothing for the follower.
func (t *tail) leave(f *follower) store.Position {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !f.woken {
		t.unlist(f)
	}
	if f.caughtUp && f.quiet.Seq > f.through.Seq {
		return f.quiet
	}
	return f.through
}

func (t *tail) list(f *follower) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, prefix := range f.Scope {
		prefixes := t.byPrefix[len(prefix)]
		if prefixes == nil {
			prefixes = map[string]map[*follower]struct{}{}
			t.byPrefix[len(prefix)] = prefixes
		}
		if prefixes[prefix] == nil {
			prefixes[prefix] = map[*follower]struct{}{}
		}
		prefixes[prefix][f] = struct{}{}
	}
}

// unlist needs mu.
func (t *tail) unlist(f *follower) {
	f.quiet = t.at
	for _, prefix := range f.Scope {
		prefixes := t.byPrefix[len(prefix)]
		if delete(prefixes[prefix], f); len(prefixes[prefix]) == 0 {
			delete(prefixes, prefix)
		}
		if len(prefixes) == 0 {
			delete(t.byPrefix, len(prefix))
		}
	}
}
