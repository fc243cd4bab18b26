package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/internal/store"
)

const (
	pageBytes = 8192
	// usualLog is how long a write-ahead log grows before it is copied into its database.
	usualLog = 16 << 20
	// snapshotTimeout is how long writers may be kept waiting for a snapshot to end.
	snapshotTimeout = 100 * time.Millisecond
)

// Space implements store.Backend.
func (b *Backend) Space() store.Space { return spaceAt(b.dir) }

// logLimit keeps a log short enough to be copied within the disk's reserve.
func logLimit(space store.Space) int64 {
	return max(min(cmp.Or(space.Reserve()/4, usualLog), usualLog), 8*pageBytes)
}

func (c *conn) limitLog() error {
	limit := logLimit(spaceAt(filepath.Dir(c.path)))
	return c.describe(
		c.db.Exec(
			fmt.Sprintf("PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d", limit/pageBytes, 2*limit),
		),
	)
}

// Reclaim implements store.Backend. It works in steps, which let writers in and
// need little space themselves.
func (b *Backend) Reclaim(ctx context.Context, collection string) error {
	for more := true; more; {
		err := b.withWriter(ctx, collection, func(c *conn) (err error) {
			more, err = c.reclaimStep()
			return err
		})
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) reclaimStep() (more bool, err error) {
	// On a disk with no space at all, copying the log may fail where shrinking would not.
	if err := c.emptyLog(); err != nil && !errors.Is(err, store.ErrDiskFull) {
		return false, err
	}
	space := spaceAt(filepath.Dir(c.path))
	pages, pagesErr := c.integer("PRAGMA page_count")
	unused, err := c.integer("PRAGMA freelist_count")
	// New records would soon fill a few unused pages, and moving pages wears flash.
	if unused <= pages/10 && (unused == 0 || space.Admit(0) == nil) {
		return false, cmp.Or(pagesErr, err)
	}
	step := min(logLimit(space), cmp.Or(space.Free/4, usualLog))/pageBytes + 1
	return true, c.describe(c.db.Exec(fmt.Sprintf("PRAGMA incremental_vacuum(%d)", step)))
}

// emptyLog leaves the log for another time if a snapshot still reads it.
func (c *conn) emptyLog() error {
	if err := c.db.BusyTimeout(snapshotTimeout); err != nil {
		return err
	}
	_, _, err := c.db.WALCheckpoint("main", sqlite3.CHECKPOINT_TRUNCATE)
	if errors.Is(err, sqlite3.BUSY) {
		err = nil
	}
	return c.describe(cmp.Or(err, c.db.BusyTimeout(busyTimeout)))
}
