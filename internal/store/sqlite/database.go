package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/syncline/syncline/internal/store"
)

const maxIdleReaders = 4

var errClosed = errors.New("the store is closed")

// database holds the connections to one file: one writer and a pool of readers.
type database struct {
	path string

	writeMu sync.Mutex
	writer  *conn
	opened  fs.FileInfo // the file that writer has open

	mu     sync.Mutex
	idle   []*conn
	closed bool // set under both mutexes
}

// write needs the collection's write lock.
func (d *database) write(fn func(*conn) error) error {
	return d.withWriter(func(c *conn) error {
		return c.transact("BEGIN IMMEDIATE", func() error { return fn(c) })
	})
}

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
	if d.opened, err = os.Stat(d.path); err != nil {
		return err
	}
	if d.writer, err = openConn(d.path, writerCache); err != nil {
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
