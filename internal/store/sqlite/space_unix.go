//go:build unix

package sqlite

import (
	"golang.org/x/sys/unix"

	"github.com/syncline/syncline/internal/store"
)

func spaceAt(dir string) store.Space {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return store.Space{}
	}
	block := int64(fs.Bsize) //nolint:unconvert // Its type depends on the system.
	return store.Space{Free: int64(fs.Bavail) * block, Total: int64(fs.Blocks) * block}
}
