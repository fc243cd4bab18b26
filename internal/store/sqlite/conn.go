package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/inherit"
)

const (
	// maxConnMemory is address space, not memory in use. The driver's default
	// on 32-bit systems is too small for a full cache and a large record.
	maxConnMemory = 160 << 20
	// busyTimeout covers recovery and the last checkpoint of another process;
	// writers wait in the file lock's queue instead.
	busyTimeout = time.Minute

	// Temporary tables are small, and a gateway may have no place for their files.
	settings = "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY"
)

// conn is a connection with its prepared statements, for one goroutine at a time.
type conn struct {
	db       *sqlite3.Conn
	path     string
	cacheKiB int
	// idle holds the statements not in use, so that a query can nest in itself.
	idle map[string]*sqlite3.Stmt
}

func openConn(path string, cacheKiB int) (*conn, error) {
	_, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if isOurs(path) {
		defer inherit.Companions(path)()
	}
	dir := filepath.Dir(path)
	dropBallast(dir, spaceAt(dir))
	c := &conn{path: path, idle: map[string]*sqlite3.Stmt{}}
	uri := url.URL{Scheme: "file", Opaque: url.PathEscape(filepath.ToSlash(path)), RawQuery: "mode=rw"}
	c.db, err = sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), maxConnMemory), uri.String())
	if err != nil {
		return nil, c.describe(err)
	}
	err = c.db.BusyTimeout(busyTimeout)
	if err == nil {
		err = cmp.Or(c.describe(c.db.Exec(settings)), c.setCache(cacheKiB))
	}
	if err == nil {
		err = c.checkFormat()
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *conn) close() error {
	for _, stmt := range c.idle {
		_ = stmt.Close() // repeats the statement's last error
	}
	return c.describe(c.db.Close())
}

func (c *conn) transact(begin string, fn func() error) error {
	if err := c.exec(begin); err != nil {
		return err
	}
	defer func() {
		if !c.db.GetAutocommit() {
			_ = c.exec("ROLLBACK") // the failure that led here is the one to report
		}
	}()
	if err := fn(); err != nil {
		return err
	}
	return c.exec("COMMIT")
}

// with lends fn a prepared statement. Binding fails only on a wrong index or a
// value past SQLite's limit of 1 GB, so callers leave its errors unchecked.
func (c *conn) with(sql string, fn func(*sqlite3.Stmt) error) (err error) {
	stmt := c.idle[sql]
	delete(c.idle, sql)
	if stmt == nil {
		stmt, _, err = c.db.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT)
		if err != nil {
			return c.describe(err)
		}
	}
	defer func() {
		_ = stmt.Reset() // repeats the error that fn returned
		if c.idle[sql] != nil {
			_ = stmt.Close()
		} else {
			c.idle[sql] = stmt
		}
	}()
	return c.describe(fn(stmt))
}

func (c *conn) exec(sql string) error { return c.with(sql, (*sqlite3.Stmt).Exec) }

func (c *conn) integer(sql string) (value int64, err error) {
	err = c.with(sql, func(stmt *sqlite3.Stmt) error {
		if stmt.Step() {
			value = stmt.ColumnInt64(0)
		}
		return stmt.Err()
	})
	return value, err
}

func (c *conn) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", c.path, classify(err))
}

// classify marks the failures that callers treat apart.
func classify(err error) error {
	switch {
	case errors.Is(err, sqlite3.FULL), errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("%w (%w)", store.ErrDiskFull, err)
	case errors.Is(err, sqlite3.CORRUPT), errors.Is(err, sqlite3.NOTADB), errors.Is(err, sqlite3.IOERR_READ):
		return fmt.Errorf("%w (%w)", store.ErrDamaged, err)
	case errors.Is(err, sqlite3.BUSY):
		return fmt.Errorf("%w (%w)", store.ErrUnavailable, err)
	}
	return err
}
