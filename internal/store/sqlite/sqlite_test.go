package sqlite_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
	"github.com/syncline/syncline/internal/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Place {
		dir := filepath.Join(t.TempDir(), "a dir?with #odd%20characters")
		return func() store.Backend { return sqlite.New(dir) }
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, s *store.Store, data string) error {
	_, err := s.Write(t.Context(), "c", store.Change{ID: "a", Data: record.Data(data)})
	return err
}

// putAndClose writes as a short-lived process would, and returns the version.
func putAndClose(t *testing.T, dir, data string) record.Version {
	t.Helper()
	s := store.New(sqlite.New(dir), store.Options{})
	must(t, put(t, s, data))
	entry, err := s.Get(t.Context(), "c", "a")
	must(t, err)
	must(t, s.Close())
	return entry.Versions[0]
}

func TestAStoreRestoredInPlaceDoesNotOverruleWhatItLost(t *testing.T) {
	for name, files := range map[string][]string{"the database": {"c.db"}, "every file": {"c.db", "run/c.witness"}} {
		t.Run(name, func(t *testing.T) {
			dir, backup := t.TempDir(), t.TempDir()
			putAndClose(t, dir, `{"v":1}`)
			must(t, os.CopyFS(backup, os.DirFS(dir)))
			lost := putAndClose(t, dir, `{"v":"lost"}`)
			for _, file := range files {
				content, err := os.ReadFile(filepath.Join(backup, file))
				must(t, err)
				must(t, os.WriteFile(filepath.Join(dir, file), content, 0o600))
			}
			putAndClose(t, dir, `{"v":2}`)
			if later := putAndClose(t, dir, `{"v":3}`); later.Supersedes(lost) {
				t.Errorf("%v supersedes %v, which its store never saw", later.Vector, lost.Vector)
			}
		})
	}
}

func TestAWriteToARemovedFileIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := storetest.OpenDir(t, dir, store.Options{})
	must(t, put(t, s, `{"v":1}`))
	must(t, os.Remove(filepath.Join(dir, "c.db")))
	if err := put(t, s, `{"v":2}`); err == nil || !strings.Contains(err.Error(), "removed or replaced") {
		t.Errorf("got %v", err)
	}
}

func TestFewCollectionsStayOpen(t *testing.T) {
	const collections, limit = 140, 128
	dir := t.TempDir()
	s := storetest.OpenDir(t, dir, store.Options{})
	for i := range collections {
		_, err := s.Write(t.Context(), fmt.Sprint("c", i), store.Change{ID: "a", Data: record.Data(`{}`)})
		must(t, err)
	}
	for i := range 20 {
		entry, err := s.Get(t.Context(), fmt.Sprint("c", i), "a")
		if err != nil || !entry.Live() {
			t.Fatalf("c%d: got %v, %v", i, entry, err)
		}
	}
	// A database has a log for as long as it is open.
	logs, err := filepath.Glob(filepath.Join(dir, "*.db-wal"))
	if err != nil || len(logs) != limit {
		t.Errorf("%d collections are open, want %d: %v", len(logs), limit, err)
	}
}

func TestOtherFormatsAreRefused(t *testing.T) {
	for pragma, want := range map[string]string{"user_version = 2": "upgrade Syncline", "application_id = 0": "not a Syncline collection"} {
		dir := t.TempDir()
		putAndClose(t, dir, `{}`)
		db, err := sqlite3.Open(filepath.Join(dir, "c.db"))
		must(t, err)
		must(t, db.Exec("PRAGMA "+pragma))
		must(t, db.Close())
		if err := put(
			t, storetest.OpenDir(t, dir, store.Options{}), `{"v":2}`,
		); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pragma, err, want)
		}
	}
}

func TestFilesArePrivateToOwnerAndGroup(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	must(t, put(t, storetest.OpenDir(t, dir, store.Options{}), `{}`))
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o007 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}
