package sqlite

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/inherit"
)

const applicationID = 0x53594e4c // "SYNL"

// Rows are kept in log order, so a write appends whatever its id; only the
// index of ids takes scattered writes. Cursors have a rowid too: without one,
// every search that passed a large value, such as a device list, would read it.
var schema = fmt.Sprintf(`
PRAGMA page_size = 8192;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA application_id = %d;
PRAGMA user_version = %d;
CREATE TABLE records (
	seq        INTEGER PRIMARY KEY,
	id         TEXT NOT NULL UNIQUE,
	updated_at INTEGER NOT NULL, -- Unix milliseconds
	conflict   INTEGER NOT NULL,
	meta       BLOB NOT NULL,
	data       TEXT              -- NULL once deleted
);
CREATE INDEX conflicts ON records (id) WHERE conflict;
CREATE TABLE cursors (name TEXT NOT NULL PRIMARY KEY, value BLOB NOT NULL);
PRAGMA journal_mode = WAL;`, applicationID, store.FormatVersion)

// create makes a database appear whole or not at all, so that readers, who
// take no lock, never meet one without tables. It needs the write lock.
func create(path string) error {
	draft := path + ".new"
	// A log left by a deleted database would be replayed into the new one.
	for _, stale := range []string{draft, draft + "-wal", path + "-wal", path + "-shm"} {
		if err := unlessMissing(os.Remove(stale)); err != nil {
			return err
		}
	}
	file, err := inherit.Create(draft)
	if err != nil {
		return err
	}
	db, err := sqlite3.OpenFlags(draft, sqlite3.OPEN_READWRITE)
	if err == nil {
		err = errors.Join(db.Exec(schema), db.Close())
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	// The data directory may be new too. Its parent need not be readable.
	_ = SyncDir(filepath.Join(filepath.Dir(path), ".."))
	return SyncDir(filepath.Dir(path))
}

// SyncDir makes the names in a directory durable.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// isOurs reports false only for a sound SQLite file of another program, such
// as a sink's table kept in the data directory. Damage is for a reader to report.
func isOurs(path string) bool {
	const magic, idOffset = "SQLite format 3\x00", 68
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	var header [idOffset + 4]byte
	_, err = file.ReadAt(header[:], 0)
	return err != nil || string(header[:len(magic)]) != magic ||
		binary.BigEndian.Uint32(header[idOffset:]) == applicationID
}

func (c *conn) checkFormat() error {
	id, err := c.integer("PRAGMA application_id")
	if err != nil {
		return err
	}
	if id != applicationID && isOurs(c.path) {
		return fmt.Errorf("%s is %w: it has lost its header", c.path, store.ErrDamaged)
	} else if id != applicationID {
		return fmt.Errorf("%s is not a Syncline collection", c.path)
	}
	version, err := c.integer("PRAGMA user_version")
	if err != nil {
		return err
	}
	return store.CheckFormat(c.path, version)
}
