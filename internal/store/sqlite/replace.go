package sqlite

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/syncline/syncline/filelock"
)

// FileName returns the name of a collection's file in a data directory.
func FileName(collection string) string { return collection + ".db" }

// Replace moves a collection's files, sound or not, from dir to the directory
// aside, and moves in the one from the directory source, if that has one. The
// three must share a file system, and no process should have the collection open.
func Replace(ctx context.Context, dir, collection, source, aside string) error {
	b, name := New(dir), FileName(collection)
	lock, err := b.acquire(ctx, LockPath(dir, collection), filelock.Write)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := unlessMissing(os.Remove(b.witnessPath(collection))); err != nil {
		return err
	}
	// The database goes first: without its log it would pass for whole.
	for _, file := range []string{name, name + "-wal", name + "-shm"} {
		if err := unlessMissing(os.Rename(filepath.Join(dir, file), filepath.Join(aside, file))); err != nil {
			return err
		}
	}
	if err := cmp.Or(unlessMissing(SyncDir(aside)), SyncDir(dir)); err != nil {
		return err
	}
	return cmp.Or(unlessMissing(os.Rename(filepath.Join(source, name), filepath.Join(dir, name))), SyncDir(dir))
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
