package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
	"github.com/syncline/syncline/internal/version"
)

// Node is what is backed up or restored.
type Node struct {
	Name  string
	Store *store.Store
	// Data is the data directory. A restore works in it even if the store is elsewhere.
	Data string
	// Copied is told of users' records as they are copied one by one.
	Copied func(records int)
}

// Create backs the node up into dir, which must be new or empty, without
// blocking writers. It leaves out damaged collections, and names them in the
// manifest. If it fails, it leaves dir empty.
func (n Node) Create(ctx context.Context, dir string) (*Manifest, error) {
	names, err := n.Store.AllCollections(ctx)
	if err != nil {
		return nil, err
	} else if len(names) == 0 {
		return nil, errors.New("the node holds nothing to back up; name the right one with --config or --data")
	}
	return n.create(ctx, dir, names)
}

func (n Node) create(ctx context.Context, dir string, names []string) (_ *Manifest, err error) {
	if err := reserve(dir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, removeIn(dir, func(string) bool { return true }))
		}
	}()
	manifest := &Manifest{
		Format:    store.FormatVersion,
		Node:      n.Name,
		Version:   version.String(),
		StartedAt: time.Now().UTC(),
		Lacks:     map[string]string{},
	}
	for _, name := range systemFirst(names) {
		c, err := n.copyOut(ctx, dir, name)
		if errors.Is(err, store.ErrDamaged) {
			manifest.Lacks[name] = err.Error()
			err = removeIn(dir, func(file string) bool { return strings.HasPrefix(file, sqlite.FileName(name)) })
		} else {
			manifest.Collections = append(manifest.Collections, c)
		}
		if err != nil {
			return nil, fmt.Errorf("back up %s: %w", name, err)
		}
	}
	if len(manifest.Collections) == 0 {
		return nil, fmt.Errorf(
			"every collection is %w, such as %s: %s", store.ErrDamaged, names[0], manifest.Lacks[names[0]],
		)
	}
	err = removeIn(dir, func(name string) bool { return name == runDir || filepath.Ext(name) == ".lock" })
	if err != nil {
		return nil, err
	}
	return manifest, manifest.write(dir)
}

// runDir is in every data directory, and is the first thing in a new backup.
const runDir = "run"

// reserve makes an empty directory this backup's own, against another that starts at the same time.
func reserve(dir string) error {
	const private = 0o700 // it will hold the node's TLS key
	if err := os.MkdirAll(dir, private); err != nil {
		return err
	}
	if files, err := os.ReadDir(dir); err != nil {
		return err
	} else if len(files) > 0 {
		return fmt.Errorf("%s is not empty, and a backup overwrites nothing: name a new directory", dir)
	}
	return os.Mkdir(filepath.Join(dir, runDir), private)
}

// systemFirst orders the snapshots so that the node's notes of what it has done
// are never ahead of the records. A restored node then repeats work, and skips none.
func systemFirst(names []string) []string {
	users := slices.DeleteFunc(slices.Clone(names), record.IsSystem)
	return append(
		slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !record.IsSystem(name) }),
		users...)
}

func (n Node) copyOut(ctx context.Context, dir, name string) (c Collection, err error) {
	c.Name = name
	err = withFiles(dir, func(files *store.Store) error {
		if err := n.Store.CopyTo(ctx, files, name, n.counter(name)); err != nil {
			return err
		}
		return files.View(ctx, name, func(snap *store.Snapshot) error {
			c.Records = snap.Stats().Records
			return nil
		})
	})
	if err == nil {
		c.Bytes, c.SHA256, err = copySummed(ctx, io.Discard, filepath.Join(dir, sqlite.FileName(name)))
	}
	return c, cmp.Or(err, checkSettled(dir, name))
}

// checkSettled catches a close that could not fold the write-ahead log into the
// file, as on a full disk, of which SQLite says nothing.
func checkSettled(dir, name string) error {
	if log, err := os.Stat(filepath.Join(dir, sqlite.FileName(name)+"-wal")); err == nil && log.Size() > 0 {
		return fmt.Errorf(
			"cannot finish %s: is the disk full, or the file in use?", filepath.Join(dir, sqlite.FileName(name)),
		)
	}
	return nil
}

func (n Node) counter(collection string) func(int) {
	if record.IsSystem(collection) {
		return func(int) {}
	}
	return n.Copied
}

// withFiles lends a data directory as a store.
func withFiles(dir string, use func(*store.Store) error) error {
	files := store.New(sqlite.New(dir), store.Options{})
	return errors.Join(use(files), files.Close())
}

func removeIn(dir string, unwanted func(name string) bool) error {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if unwanted(file.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, file.Name())))
		}
	}
	return err
}
