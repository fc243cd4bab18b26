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
// its own, but only Holds makes that safe.
const (
	leaseTerm   = 8 * time.Second
	leaseMargin = time.Second
	renewEvery  = 2 * time.Second
	claimRetry  = 200 * time.Millisecond
)

// claims are the leases that this process holds, renewed together.
type claims struct {
	renewing sync.Once
	mu       sync.Mutex
	byToken  map[string]*claim
}

type claim struct {
	backend *Backend
	token   string
	lost    chan struct{}
	lose    func()
	expiry  *time.Timer
}

// Claim implements store.Backend.
func (b *Backend) Claim(ctx context.Context, name string, wait bool) (store.Claim, error) {
	for {
		token, asked := rand.Text(), time.Now()
		switch granted, err := b.tryClaim(ctx, name, token); {
		case err != nil:
			return nil, err
		case granted:
			return b.track(token, asked), nil
		case !wait:
			return nil, store.ErrLeaseHeld
		}
		sleep(ctx, claimRetry)
	}
}

// tryClaim clears expired leases first. That waits for any transaction that
// passed Holds, so a former holder's last commit precedes the takeover.
func (b *Backend) tryClaim(ctx context.Context, name, token string) (granted bool, err error) {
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

func (b *Backend) track(token string, asked time.Time) *claim {
	c := &claim{backend: b, token: token, lost: make(chan struct{})}
	c.lose = sync.OnceFunc(func() {
		close(c.lost)
		b.claims.mu.Lock()
		defer b.claims.mu.Unlock()
		delete(b.claims.byToken, token)
	})
	b.claims.mu.Lock()
	defer b.claims.mu.Unlock()
	b.claims.renewing.Do(func() {
		b.claims.byToken = map[string]*claim{}
		b.background.Go(func() {
			for b.life.Err() == nil {
				sleep(b.life, renewEvery)
				b.renew()
			}
		})
	})
	c.expiry = time.AfterFunc(safeFor(asked), c.lose)
	b.claims.byToken[token] = c
	return c
}

func safeFor(asked time.Time) time.Duration { return leaseTerm - leaseMargin - time.Since(asked) }

func (b *Backend) renew() {
	b.claims.mu.Lock()
	held := maps.Clone(b.claims.byToken)
	b.claims.mu.Unlock()
	if len(held) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(b.life, leaseTerm/2)
	defer cancel()
	asked := time.Now()
	// A failure leaves the claims to the next renewal, or to their timers.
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

func (c *claim) Lost() <-chan struct{} { return c.lost }

func (c *claim) Release() {
	c.expiry.Stop()
	c.lose()
	ctx, cancel := context.WithTimeout(c.backend.life, leaseMargin)
	defer cancel()
	// A lease that cannot be given back runs out.
	_ = c.backend.with(ctx, c.backend.leases, func(conn *conn) error {
		return conn.exec(`DELETE FROM syncline_leases WHERE token = $1`, c.token)
	})
}

// Holds locks the leases' rows against deletion, but not against renewal.
func (w *writer) Holds(claims []store.Claim) error {
	var tokens []string
	for _, held := range claims {
		if c, ok := held.(*claim); ok {
			tokens = append(tokens, c.token)
		}
	}
	standing, err := collect(w.conn, pgx.RowTo[string], `SELECT token FROM syncline_leases WHERE token = ANY($1) FOR KEY SHARE`, tokens)
	if err == nil && len(standing) < len(tokens) {
		return store.ErrLeaseLost
	}
	return err
}

// Claimed implements store.SharedBackend.
func (b *Backend) Claimed(ctx context.Context, prefix string) (names []string, err error) {
	from, to := store.Range{Prefix: prefix}.Bounds()
	err = b.with(ctx, b.reads, func(c *conn) error {
		names, err = collect(c, pgx.RowTo[string], `
			SELECT convert_from(name, 'UTF8') FROM syncline_leases WHERE name >= $1 AND name < $2 AND expires >= now() ORDER BY name`,
			[]byte(from), []byte(to))
		return err
	})
	return names, err
}
