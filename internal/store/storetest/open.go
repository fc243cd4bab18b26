// Package storetest opens real stores for tests, and holds the suite that
// every back end must pass.
package storetest

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
)

// Open returns an empty SQLite store that is closed when the test ends.
func Open(t testing.TB) *store.Store { return OpenDir(t, t.TempDir(), store.Options{}) }

// OpenDir is Open for a given data directory and options. The store works
// under testing/synctest, at the price of not hearing other processes' writes.
func OpenDir(t testing.TB, dir string, options store.Options) *store.Store {
	return Over(t, &unwatched{Backend: sqlite.New(dir)}, options)
}

// Over returns a store over backend that is closed when the test ends.
func Over(t testing.TB, backend store.Backend, options store.Options) *store.Store {
	s := store.New(backend, options)
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("close the store: %v", err)
		}
	})
	return s
}

// unwatched starts no goroutine that waits on the kernel, since that would stop a
// virtual clock. Like the real back end, it signals every watcher each minute.
type unwatched struct {
	store.Backend
	closed atomic.Bool
}

func (u *unwatched) Listen(changed func(collection string)) error {
	time.AfterFunc(time.Minute, func() {
		if !u.closed.Load() {
			changed("")
			_ = u.Listen(changed) // It cannot fail.
		}
	})
	return nil
}

func (u *unwatched) Close() error {
	u.closed.Store(true)
	return u.Backend.Close()
}
