// Package postgres keeps collections in a PostgreSQL schema that any number of
// nodes share.
//
// A collection's writers take turns under an advisory lock that lasts until
// they commit. Log positions are therefore issued in commit order, and a reader
// of the log cannot pass one that commits later.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncline/syncline/internal/store"
)

// Backend is a schema of a PostgreSQL database. It connects when first used.
type Backend struct {
	// The pools are apart so that waits for locks cannot starve the reads that
	// a lock's holder needs, and no load can starve the renewal of leases.
	reads, locks, leases *pgxpool.Pool
	// sender marks this process's notifications.
	sender string
	ready  atomic.Bool

	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	queuesMu sync.Mutex
	queues   map[string]*snapshotQueue

	held heldLeases
}

// New returns the back end for a postgres:// URL.
func New(url string) (*Backend, error) {
	config, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	b := &Backend{sender: rand.Text(), queues: map[string]*snapshotQueue{}}
	b.life, b.stop = context.WithCancel(context.Background())
	leaseConfig := config.Copy()
	leaseConfig.MaxConns = 2
	var errs [3]error
	b.reads, errs[0] = pgxpool.NewWithConfig(b.life, config)
	b.locks, errs[1] = pgxpool.NewWithConfig(b.life, config.Copy())
	b.leases, errs[2] = pgxpool.NewWithConfig(b.life, leaseConfig)
	return b, errors.Join(errs[:]...)
}

// Close implements store.Backend.
func (b *Backend) Close() error {
	b.stop()
	b.background.Wait()
	b.reads.Close()
	b.locks.Close()
	b.leases.Close()
	return nil
}

// Collections implements store.Backend.
func (b *Backend) Collections(ctx context.Context) ([]string, error) {
	return b.names(ctx, `SELECT name FROM syncline_collections ORDER BY name`)
}

func (b *Backend) names(ctx context.Context, sql string, args ...any) (names []string, err error) {
	err = b.with(ctx, b.reads, func(c *conn) error {
		names, err = collect(c, pgx.RowTo[string], sql, args...)
		return err
	})
	return names, err
}

// Write implements store.Backend.
func (b *Backend) Write(ctx context.Context, collection string, fn func(store.Writer) error) error {
	return b.with(ctx, b.locks, func(c *conn) error {
		if err := c.beginLocked(exclusive, collection); err != nil {
			return err
		}
		c.ctx = context.WithoutCancel(ctx)
		w := &writer{reader: newReader(c, collection), backend: b}
		if err := w.open(); err != nil {
			return err
		}
		if err := fn(w); err != nil {
			return err
		}
		return w.commit()
	})
}

// Space implements store.Backend. The server's disk cannot be seen from here.
func (b *Backend) Space() store.Space { return store.Space{} }

// Reclaim implements store.Backend. It is left to the server's autovacuum.
func (b *Backend) Reclaim(context.Context, string) error { return nil }
