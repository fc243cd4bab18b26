package postgres_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/postgres"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/internal/testkit/servers"
)

func backend(t *testing.T, url string) *postgres.Backend {
	t.Helper()
	b, err := postgres.New(url)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Place {
		url := servers.Postgres(t)
		return func() store.Backend { return backend(t, url) }
	})
}

func TestACancelledReaderDoesNotWaitForItsStatement(t *testing.T) {
	url := servers.Postgres(t)
	s := storetest.Over(t, backend(t, url), store.Options{})
	if _, err := s.Write(t.Context(), "c", store.Change{ID: "a", Data: []byte(`{}`)}); err != nil {
		t.Fatal(err)
	}
	blocker, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer blocker.Close(t.Context())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	started := time.Now()
	err = s.View(ctx, "c", func(snap *store.Snapshot) error {
		if _, err := blocker.Exec(ctx, `BEGIN; LOCK syncline_c_2e7d2c03a950`); err != nil {
			return err
		}
		time.AfterFunc(50*time.Millisecond, cancel)
		_, err := snap.Get("a")
		return err
	})
	if took := time.Since(started); !errors.Is(err, context.Canceled) || took > 10*time.Second {
		t.Errorf("got %v after %v", err, took)
	}
}

func TestAMalformedURLIsNotRepeated(t *testing.T) {
	if _, err := postgres.New("postgres://user:hun/ter%2@host/db"); err == nil || strings.Contains(err.Error(), "hun") {
		t.Errorf("got %v", err)
	}
}
