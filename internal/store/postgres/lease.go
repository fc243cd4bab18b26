package postgres

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/store"
)

// A lease runs on the server's clock. Its holder gives up a little earlier by
// its own, but only CheckLeases makes that safe.
const (
	leaseTerm   = 8 * time.Second
	leaseMargin = time.Second
	renewEvery  = 2 * time.Second
	leaseRetry  = 200 * time.Millisecond
)

// heldLeases are the leases that this process holds, renewed together.
type heldLeases struct {
	renewing sync.Once
	mu       sync.Mutex
	byToken  map[string]*lease
}

type lease struct {
	backend *Backend
	token   string
	lost    chan struct{}
	lose    func()
	expiry  *time.Timer
}

// TakeLease implements store.Backend.
func (b *Backend) TakeLease(ctx context.Context, name string, wait bool) (store.Lease, error) {
	for {
		token, asked := rand.Text(), time.Now()
		switch granted, err := b.tryLease(ctx, name, token); {
		case err != nil:
			return nil, err
		case granted:
			return b.track(token, asked), nil
		case !wait:
			return nil, store.ErrLeaseHeld
		}
		sleep(ctx, leaseRetry)
	}
}

// tryLease clears expired leases first. That waits for any transaction that
// passed CheckLeases, so a former holder's last commit precedes the takeover.
func (b *Backend) tryLease(ctx context.Context, name, token string) (granted bool, err error) {
	err = b.with(ctx, b.locks, func(c *conn) error {
		return c.beginWaiting(func(batch *pgx.Batch) {
			batch.Queue(`DELETE FROM syncline_leases WHERE name = $1 AND expires < now()`, []byte(name))
			batch.Queue(`
				WITH granted AS (INSERT INTO syncline_leases VALUES ($1, $2, clock_timestamp() + $3) ON CONFLICT DO NOTHING RETURNING 1)
				SELECT EXISTS (SELECT FROM granted)`, []byte(name), token, leaseTerm).
				QueryRow(func(row pgx.Row) error { return row.Scan(&granted) })
			batch.Queue(`COMMIT`)
		})
	})
	return granted, err
}

func (b *Backend) track(token string, asked time.Time) *lease {
	l := &lease{backend: b, token: token, lost: make(chan struct{})}
	l.lose = sync.OnceFunc(func() {
		close(l.lost)
		b.held.mu.Lock()
		defer b.held.mu.Unlock()
		delete(b.held.byToken, token)
	})
	b.held.mu.Lock()
	defer b.held.mu.Unlock()
	b.held.renewing.Do(func() {
		b.held.byToken = map[string]*lease{}
		b.background.Go(func() {
			for b.life.Err() == nil {
				sleep(b.life, renewEvery)
				b.renew()
			}
		})
	})
	l.expiry = time.AfterFunc(safeFor(asked), l.lose)
	b.held.byToken[token] = l
	return l
}

func safeFor(asked time.Time) time.Duration { return leaseTerm - leaseMargin - time.Since(asked) }

func (b *Backend) renew() {
	b.held.mu.Lock()
	held := maps.Clone(b.held.byToken)
	b.held.mu.Unlock()
	if len(held) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(b.life, leaseTerm/2)
	defer cancel()
	asked := time.Now()
	// A failure leaves the leases to the next renewal, or to their timers.
	_ = b.with(ctx, b.leases, func(c *conn) error {
		renewed, err := collect(c, pgx.RowTo[string], `
			WITH abandoned AS (DELETE FROM syncline_leases WHERE expires < now() - interval '1 hour' AND token != ALL($1))
			UPDATE syncline_leases SET expires = now() + $2 WHERE token = ANY($1) RETURNING token`,
			slices.Collect(maps.Keys(held)), leaseTerm)
		if err != nil {
			return err
		}
		for _, token := range renewed {
			held[token].expiry.Reset(safeFor(asked))
			delete(held, token)
		}
		for _, taken := range held {
			taken.lose()
		}
		return nil
	})
}

func (l *lease) Lost() <-chan struct{} { return l.lost }

func (l *lease) Release() {
	l.expiry.Stop()
	l.lose()
	ctx, cancel := context.WithTimeout(l.backend.life, leaseMargin)
	defer cancel()
	// A lease that cannot be given back runs out.
	_ = l.backend.with(ctx, l.backend.leases, func(conn *conn) error {
		return conn.exec(`DELETE FROM syncline_leases WHERE token = $1`, l.token)
	})
}

// CheckLeases locks the leases' rows against deletion, but not against renewal.
func (w *writer) CheckLeases(leases []store.Lease) error {
	var tokens []string
	for _, held := range leases {
		if l, ok := held.(*lease); ok {
			tokens = append(tokens, l.token)
		}
	}
	standing, err := collect(
		w.conn, pgx.RowTo[string], `SELECT token FROM syncline_leases WHERE token = ANY($1) FOR KEY SHARE`, tokens,
	)
	if err == nil && len(standing) < len(tokens) {
		return store.ErrLeaseLost
	}
	return err
}

// Leased implements store.SharedBackend.
func (b *Backend) Leased(ctx context.Context, prefix string) ([]string, error) {
	from, to := store.Range{Prefix: prefix}.Bounds()
	return b.names(ctx, `
			SELECT convert_from(name, 'UTF8') FROM syncline_leases WHERE name >= $1 AND name < $2 AND expires >= now() ORDER BY name`,
		[]byte(from), []byte(to))
}
