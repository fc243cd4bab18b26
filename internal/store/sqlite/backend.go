// Package sqlite keeps each collection in a SQLite file of its own:
//
//	DATA/NAME.db    records and cursors
//	DATA/NAME.lock  the lock that every writer takes
//	DATA/run/       leases, change signals, witnesses and ballast; safe to lose
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"

	"github.com/syncline/syncline/filelock"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/inherit"
)

// Data is private to its owner and group. What is created in it takes after it.
const dirMode = 0o770

// Backend is a data directory. It is created by the first write.
type Backend struct {
	dir string

	mu sync.Mutex
	// databases are in order of their last use.
	databases []*database
	listener  *fsnotify.Watcher
}

// New returns the back end for a data directory, without touching it.
func New(dir string) *Backend { return &Backend{dir: dir} }

// LockPath returns the lock file of a collection in a data directory.
func LockPath(dir, collection string) string { return filepath.Join(dir, collection+".lock") }

// Prepare creates a data directory if it is missing.
func Prepare(dir string) error {
	err := os.MkdirAll(dir, dirMode)
	if err == nil {
		err = inherit.Mkdir(filepath.Join(dir, "run"))
	}
	if err != nil {
		return fmt.Errorf("create the data directory: %w", classify(err))
	}
	return nil
}

// PrepareLock creates a lock file in a data directory, if either is missing.
func PrepareLock(dir, path string) error {
	if err := Prepare(dir); err != nil {
		return err
	}
	return classify(inherit.Touch(path))
}

func (b *Backend) runPath(name string) string { return filepath.Join(b.dir, "run", name) }

func (b *Backend) witnessPath(collection string) string { return b.runPath(collection + ".witness") }

// Collections implements store.Backend.
func (b *Backend) Collections(context.Context) ([]string, error) {
	files, err := os.ReadDir(b.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, file := range files {
		name, ok := strings.CutSuffix(file.Name(), ".db")
		if ok && record.CheckCollection(strings.TrimPrefix(name, "_")) == nil &&
			isOurs(filepath.Join(b.dir, file.Name())) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Read implements store.Backend.
func (b *Backend) Read(ctx context.Context, collection string, fn func(store.Reader) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	db := b.borrow(collection)
	defer b.giveBack(db)
	c, err := db.takeReader()
	if err != nil {
		return err
	}
	defer db.returnReader(c)
	return c.transact("BEGIN", func() error { return fn(&reader{conn: c}) })
}

// Write implements store.Backend.
func (b *Backend) Write(ctx context.Context, collection string, fn func(store.Writer) error) error {
	w := &writer{witnessPath: b.witnessPath(collection)}
	err := b.withWriter(ctx, collection, func(c *conn) error {
		w.conn = c
		return c.transact("BEGIN IMMEDIATE", func() error { return fn(w) })
	})
	if err == nil && w.advanced {
		b.signal(collection)
	}
	return err
}

// withWriter lends fn a collection's writing connection, under its write lock.
func (b *Backend) withWriter(ctx context.Context, collection string, fn func(*conn) error) error {
	db := b.borrow(collection)
	defer b.giveBack(db)
	lock, err := b.acquire(ctx, LockPath(b.dir, collection), filelock.Write)
	if err != nil {
		return err
	}
	defer lock.Release()
	return db.withWriter(fn)
}

// ReadLock implements store.Backend.
func (b *Backend) ReadLock(ctx context.Context, collections []string) (func(), error) {
	var locks []*filelock.Lock
	release := func() {
		for _, lock := range locks {
			_ = lock.Release()
		}
	}
	for _, collection := range collections {
		lock, err := b.acquire(ctx, LockPath(b.dir, collection), filelock.Read)
		if err != nil {
			release()
			return nil, err
		}
		locks = append(locks, lock)
	}
	return release, nil
}

func (b *Backend) acquire(ctx context.Context, path string, mode filelock.Mode) (*filelock.Lock, error) {
	if err := PrepareLock(b.dir, path); err != nil {
		return nil, err
	}
	lock, err := filelock.Acquire(ctx, path, mode)
	return lock, classify(err)
}

// Close implements store.Backend.
func (b *Backend) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var errs []error
	if b.listener != nil {
		errs = append(errs, b.listener.Close())
	}
	for _, db := range b.databases {
		errs = append(errs, db.close())
	}
	return errors.Join(errs...)
}
