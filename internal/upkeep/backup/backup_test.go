package backup_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/postgres"
	"github.com/syncline/syncline/internal/store/sqlite"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/internal/upkeep/backup"
)

// A site is a node's data, which each step opens anew, as a command does.
type site struct {
	t         *testing.T
	data, url string
}

func newSite(t *testing.T, kind string) site {
	s := site{t: t, data: t.TempDir()}
	if kind == "postgres" {
		s.url = servers.Postgres(t)
	}
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s site) open(use func(backup.Node)) {
	var backend store.Backend = sqlite.New(s.data)
	if s.url != "" {
		var err error
		backend, err = postgres.New(s.url)
		check(s.t, err)
	}
	st := store.New(backend, store.Options{})
	use(backup.Node{Name: "site", Store: st, Data: s.data, Copied: func(int) {}})
	check(s.t, st.Close())
}

// put gives a collection one record and one cursor, both with the data.
func (s site) put(collection, data string) {
	s.open(func(n backup.Node) {
		check(s.t, n.Store.Update(s.t.Context(), collection, func(tx *store.Tx) error {
			tx.SetCursor("mark", []byte(data))
			_, err := tx.Write(store.Change{ID: "a", Data: record.Data(data)})
			return err
		}))
	})
}

func (s site) shows(collection, want string) {
	s.t.Helper()
	s.open(func(n backup.Node) {
		entry, entryErr := n.Store.Get(s.t.Context(), collection, "a")
		cursor, err := n.Store.Cursor(s.t.Context(), collection, "mark")
		check(s.t, errors.Join(entryErr, err))
		if string(entry.Data()) != want || string(cursor) != want {
			s.t.Errorf("%s has the record %q and the cursor %q, want %q", collection, entry.Data(), cursor, want)
		}
	})
}

func (s site) backUp() (dir string, manifest *backup.Manifest, err error) {
	dir = s.t.TempDir()
	s.open(func(n backup.Node) { manifest, err = n.Create(s.t.Context(), dir) })
	return dir, manifest, err
}

func (s site) restore(request backup.Request) (outcome *backup.Outcome, err error) {
	s.open(func(n backup.Node) { outcome, err = n.Restore(s.t.Context(), request) })
	return outcome, err
}

func TestEitherStoreRestoresIntoEither(t *testing.T) {
	for _, name := range []string{"sqlite sqlite", "sqlite postgres", "postgres sqlite", "postgres postgres"} {
		t.Run(name, func(t *testing.T) {
			kinds := strings.Fields(name)
			from, to := newSite(t, kinds[0]), newSite(t, kinds[1])
			from.put("readings", `{"v":1}`)
			from.put("_notes", `{"v":2}`)
			dir, _, err := from.backUp()
			check(t, err)
			_, err = backup.Verify(t.Context(), dir)
			check(t, err)

			to.put("readings", `{"v":3}`)
			to.put("other", `{"v":4}`)
			if _, err := to.restore(backup.Request{From: dir}); !errors.Is(err, backup.ErrOccupied) {
				t.Fatalf("a restore over data gave %v", err)
			}
			outcome, err := to.restore(backup.Request{From: dir, Collections: []string{"readings"}, Replace: true})
			check(t, err)
			to.shows("readings", `{"v":1}`)
			to.shows("other", `{"v":4}`)
			site{t: t, data: outcome.Replaced}.shows("readings", `{"v":3}`)

			outcome, err = to.restore(backup.Request{From: dir, Replace: true})
			check(t, err)
			to.shows("_notes", `{"v":2}`)
			to.shows("other", "")
			site{t: t, data: outcome.Replaced}.shows("other", `{"v":4}`)
		})
	}
}

func TestAChangedBackupChangesNothing(t *testing.T) {
	s := newSite(t, "sqlite")
	s.put("alpha", `{"v":1}`)
	s.put("zeta", `{"v":1}`)
	dir, _, err := s.backUp()
	check(t, err)
	s.put("alpha", `{"v":2}`)
	check(t, os.Truncate(filepath.Join(dir, "zeta.db"), 100))
	_, verifyErr := backup.Verify(t.Context(), dir)
	_, err = s.restore(backup.Request{From: dir, Replace: true})
	if !errors.Is(verifyErr, store.ErrDamaged) || !errors.Is(err, store.ErrDamaged) {
		t.Errorf("verify gave %v, and restore %v", verifyErr, err)
	}
	s.shows("alpha", `{"v":2}`)
}

func TestADamagedCollectionIsLeftOutAndNamed(t *testing.T) {
	s := newSite(t, "sqlite")
	s.put("bad", `{"v":1}`)
	check(t, os.Truncate(filepath.Join(s.data, "bad.db"), 0))
	dir, _, err := s.backUp()
	if files, _ := os.ReadDir(dir); !errors.Is(err, store.ErrDamaged) || len(files) > 0 {
		t.Fatalf("a backup of nothing sound gave %v and left %v", err, files)
	}

	s.put("good", `{"v":1}`)
	dir, manifest, err := s.backUp()
	check(t, err)
	if files, _ := os.ReadDir(dir); len(files) != 2 || len(manifest.Collections) != 1 || manifest.Lacks["bad"] == "" {
		t.Fatalf("the backup has %v, with the manifest %+v", files, manifest)
	}
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			to := newSite(t, kind)
			to.put("bad", `{"mended":true}`)
			_, err := to.restore(backup.Request{From: dir, Collections: []string{"bad"}, Replace: true})
			if !errors.Is(err, store.ErrNoCollection) || !strings.Contains(err.Error(), "damaged") {
				t.Errorf("asking for what the backup lacks gave %v", err)
			}
			outcome, err := to.restore(backup.Request{From: dir, Replace: true})
			check(t, err)
			if outcome.Lacks["bad"] == "" {
				t.Errorf("the restore does not say what it lacks: %+v", outcome.Manifest)
			}
			to.shows("good", `{"v":1}`)
			to.shows("bad", `{"mended":true}`)
		})
	}
}
