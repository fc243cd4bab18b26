package peer_test

import (
	"testing"

	"github.com/syncline/syncline/internal/peer/peertest"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/postgres"
	"github.com/syncline/syncline/internal/testkit/servers"
)

func TestAnyGraphConverges(t *testing.T) { peertest.Converge(t, peertest.SQLite) }

func TestAnyGraphConvergesOnPostgreSQL(t *testing.T) {
	peertest.Converge(t, func(t testing.TB) store.Backend {
		backend, err := postgres.New(servers.Postgres(t))
		if err != nil {
			t.Fatal(err)
		}
		return backend
	})
}
