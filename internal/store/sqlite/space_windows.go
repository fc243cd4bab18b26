package sqlite

import (
	"golang.org/x/sys/windows"

	"github.com/syncline/syncline/internal/store"
)

func spaceAt(dir string) store.Space {
	var free, total uint64
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil || windows.GetDiskFreeSpaceEx(name, &free, &total, nil) != nil {
		return store.Space{}
	}
	return store.Space{Free: int64(free), Total: int64(total)}
}
