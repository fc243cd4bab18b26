package postgres_test

import (
	"strings"
	"testing"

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

func TestAMalformedURLIsNotRepeated(t *testing.T) {
	if _, err := postgres.New("postgres://user:hun/ter%2@host/db"); err == nil || strings.Contains(err.Error(), "hun") {
		t.Errorf("got %v", err)
	}
}
