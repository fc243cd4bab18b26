package store

import (
	"slices"
	"sync"

	"github.com/syncline/syncline/internal/record"
)

// Watcher tells when records have changed. Start it before reading, so that no
// change falls between the read and the wait.
type Watcher struct {
	// C receives after a commit by any process. Bursts coalesce, and it may
	// receive when nothing changed. Cursors alone do not wake it.
	C <-chan struct{}

	signal      chan struct{}
	collections []string
	all         *watchers
}

// Watch watches the named collections or, with none, all users' collections.
// They need not exist yet.
func (s *Store) Watch(collections ...string) (*Watcher, error) {
	all := &s.watchers
	all.startMu.Lock()
	defer all.startMu.Unlock()
	if !all.started {
		if err := s.backend.Listen(all.wake); err != nil {
			return nil, err
		}
		all.started = true
	}
	signal := make(chan struct{}, 1)
	w := &Watcher{C: signal, signal: signal, collections: collections, all: all}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.list = append(all.list, w)
	return w, nil
}

// Close stops the watcher.
func (w *Watcher) Close() {
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	w.all.list = slices.DeleteFunc(w.all.list, func(other *Watcher) bool { return other == w })
}

type watchers struct {
	startMu sync.Mutex
	started bool

	mu   sync.Mutex
	list []*Watcher
}

// wake signals the watchers of a collection or, given no name, all of them.
func (all *watchers) wake(collection string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, w := range all.list {
		if collection == "" || len(w.collections) == 0 && !record.IsSystem(collection) ||
			slices.Contains(w.collections, collection) {
			select {
			case w.signal <- struct{}{}:
			default:
			}
		}
	}
}
