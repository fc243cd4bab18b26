package sqlite

import (
	"fmt"

	"github.com/syncline/syncline/internal/store"
)

// Page caches, in KiB. Readers stream. A writer's cache starts small, for small
// machines, and grows to hold a usual commit, or the id index where a
// transaction touches it all over, as random ids do. Pages that spill early are
// written again, and the log's checksums with them.
const (
	readerCache    = 512
	writerCache    = 1 << 10
	maxWriterCache = 32 << 10
	cachePerGap    = 12
	maxCommitCache = 6 << 10
)

// fitCache makes room for rows, and for the gaps between ids that this transaction fills.
func (w *writer) fitCache(rows []store.Row) error {
	wanted := max(
		min(w.gaps, 2*w.saved, maxWriterCache/cachePerGap)*cachePerGap, min(2*(bytesOf(rows)>>10), maxCommitCache),
	)
	if wanted <= w.conn.cacheKiB {
		return nil
	}
	return w.conn.setCache(wanted)
}

func (c *conn) setCache(kib int) error {
	c.cacheKiB = kib
	return c.describe(c.db.Exec(fmt.Sprintf("PRAGMA cache_size = -%d", kib)))
}
