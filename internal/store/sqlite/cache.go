package sqlite

import "fmt"

// Page caches, in KiB. Readers stream. A writer's cache starts small, for small
// machines, and grows only if one transaction touches the id index all over,
// as random ids do: it would otherwise write the same pages again and again.
const (
	readerCache    = 512
	writerCache    = 2 << 10
	maxWriterCache = 32 << 10
	cachePerGap    = 12
)

// fitCache makes room for the gaps between ids that this transaction has filled.
func (w *writer) fitCache() error {
	wanted := min(w.gaps, maxWriterCache/cachePerGap) * cachePerGap
	if wanted <= w.conn.cacheKiB {
		return nil
	}
	return w.conn.setCache(wanted)
}

func (c *conn) setCache(kib int) error {
	c.cacheKiB = kib
	return c.describe(c.db.Exec(fmt.Sprintf("PRAGMA cache_size = -%d", kib)))
}
