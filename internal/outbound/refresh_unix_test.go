//go:build unix

package outbound_test

import (
	"context"
	"sync"
	"testing"

	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/postgres"
	"github.com/syncline/syncline/internal/store/sqlite"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/internal/testkit/servers"
)

func TestNodesOnOneStoreSpendATokenOnce(t *testing.T) {
	share := func(t *testing.T, open func() store.Backend) {
		p := newRotator(t)
		var nodes []func(context.Context) error
		for range 4 {
			nodes = append(nodes, p.client(storetest.Over(t, open(), store.Options{}), firstToken))
		}
		for round := range 3 {
			var running sync.WaitGroup
			for _, node := range nodes {
				running.Go(func() { p.want(node, round+1) })
			}
			running.Wait()
			p.revoke()
		}
	}
	t.Run("files", func(t *testing.T) {
		dir := t.TempDir()
		share(t, func() store.Backend { return sqlite.New(dir) })
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		address := servers.StartPostgres(t).URL()
		share(t, func() store.Backend {
			backend, err := postgres.New(address)
			if err != nil {
				t.Fatal(err)
			}
			return backend
		})
	})
}
