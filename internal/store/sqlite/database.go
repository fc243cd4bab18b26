package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/syncline/syncline/internal/store"
)

const (
	// maxOpen is how many collections keep their connections while they are idle.
	maxOpen        = 128
	maxIdleReaders = 4
)

var errClosed = errors.New("the store is closed")

// database is the connections to one file: one writer and a pool of readers.
type database struct {
	collection, path string
	borrowers        int // guarded by Backend.mu

	writeMu sync.Mutex
	writer  *conn
	opened  fs.FileInfo // the file that writer has open

	mu     sync.Mutex
	idle   []*conn
	closed bool // set under both mutexes
}

// borrow returns a collection's database, which stays open until giveBack.
func (b *Backend) borrow(collection string) *database {
	b.mu.Lock()
	defer b.mu.Unlock()
	var db *database
	if at := slices.IndexFunc(b.databases, func(db *database) bool { return db.collection == collection }); at >= 0 {
		db = b.databases[at]
		b.databases = slices.Delete(b.databases, at, at+1)
	} else {
		db = &database{collection: collection, path: filepath.Join(b.dir, FileName(collection))}
	}
	db.borrowers++
	b.databases = append(b.databases, db)
	return db
}

// giveBack forgets a database that has no connection, such as that of a name
// which was never written. Past maxOpen, it closes the one that was idle longest.
func (b *Backend) giveBack(db *database) {
	b.mu.Lock()
	db.borrowers--
	at := -1
	if db.borrowers == 0 && db.isUnused() {
		at = slices.Index(b.databases, db)
	} else if len(b.databases) > maxOpen {
		at = slices.IndexFunc(b.databases, func(db *database) bool { return db.borrowers == 0 })
	}
	if at >= 0 {
		defer b.databases[at].close() // Its commits are durable already.
		b.databases = slices.Delete(b.databases, at, at+1)
	}
	b.mu.Unlock()
}

// isUnused may be called only while nobody has borrowed the database.
func (d *database) isUnused() bool { return d.writer == nil && len(d.idle) == 0 && !d.closed }

func (d *database) withWriter(fn func(*conn) error) error {
	d.writeMu.Lock()
	defer d.writeMu.Unlock()
	if d.closed {
		return errClosed
	}
	if d.writer == nil {
		if err := d.openWriter(); err != nil {
			return err
		}
	}
	// Commits to an unlinked file would be acknowledged and lost.
	if now, err := os.Stat(d.path); err != nil || !os.SameFile(now, d.opened) {
		return fmt.Errorf("%s was removed or replaced while in use: restart Syncline", d.path)
	}
	return fn(d.writer)
}

func (d *database) openWriter() (err error) {
	if _, err := os.Stat(d.path); errors.Is(err, fs.ErrNotExist) {
		if err := create(d.path); err != nil {
			return fmt.Errorf("create %s: %w", d.path, classify(err))
		}
	}
	d.opened, err = os.Stat(d.path)
	if err != nil {
		return err
	}
	d.writer, err = openConn(d.path, writerCache)
	if err != nil {
		return err
	}
	return d.writer.limitLog()
}

func (d *database) takeReader() (*conn, error) {
	d.mu.Lock()
	if last := len(d.idle) - 1; last >= 0 {
		defer d.mu.Unlock()
		c := d.idle[last]
		d.idle = d.idle[:last]
		return c, nil
	}
	closed := d.closed
	d.mu.Unlock()
	if closed {
		return nil, errClosed
	}
	c, err := openConn(d.path, readerCache)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, store.ErrNoCollection
	}
	return c, err
}

func (d *database) returnReader(c *conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed || len(d.idle) == maxIdleReaders {
		_ = c.close() // a reader has nothing to lose
		return
	}
	d.idle = append(d.idle, c)
}

func (d *database) close() error {
	d.writeMu.Lock()
	defer d.writeMu.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	var errs []error
	for _, c := range d.idle {
		errs = append(errs, c.close())
	}
	if d.writer != nil {
		errs = append(errs, d.writer.close())
	}
	d.idle, d.writer, d.closed = nil, nil, true
	return errors.Join(errs...)
}
