package node

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/syncline/syncline/filelock"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store/sqlite"
)

// LockStatus is the state of a collection's lock.
type LockStatus struct {
	Collection string `json:"collection"`
	filelock.State
}

// LockPath returns the lock file of a collection, having created it.
func (n *Node) LockPath(collection string) (string, error) {
	if n.Config.Store != "" {
		return "", errors.New("collections in PostgreSQL have no lock files; use a flow, or the API's If-Match")
	}
	path := sqlite.LockPath(string(n.Config.Data), collection)
	return path, sqlite.PrepareLock(string(n.Config.Data), path)
}

// locks goes by the lock files, since a collection can be locked before its first write.
func (n *Node) locks() []LockStatus {
	dir := string(n.Config.Data)
	files, _ := os.ReadDir(dir) // there may be no data yet
	var paths []string
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), ".lock"); ok && !record.IsSystem(name) {
			paths = append(paths, sqlite.LockPath(dir, name))
		}
	}
	states, err := filelock.Inspect(paths...)
	if err != nil {
		n.Log.Debug("cannot list the locks", "error", err)
	}
	locks := []LockStatus{}
	for _, path := range slices.Sorted(maps.Keys(states)) {
		locks = append(locks, LockStatus{strings.TrimSuffix(filepath.Base(path), ".lock"), states[path]})
	}
	return locks
}
