package job

import (
	"log/slog"
	"testing"

	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/postgres"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/internal/testkit/servers"
)

const collection = "c"

var silent = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openPostgres(t *testing.T, url string) *store.Store {
	backend, err := postgres.New(url)
	must(t, err)
	return storetest.Over(t, backend, store.Options{})
}

func onBothStores(t *testing.T, test func(*testing.T, *store.Store)) {
	t.Run("sqlite", func(t *testing.T) { test(t, storetest.Open(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, openPostgres(t, servers.Postgres(t))) })
}

// view returns what read gives on a snapshot of the collection.
func view[T any](t *testing.T, s *store.Store, read func(*store.Snapshot) (T, error)) (value T) {
	t.Helper()
	must(t, s.View(t.Context(), collection, func(snap *store.Snapshot) (err error) {
		value, err = read(snap)
		return err
	}))
	return value
}
