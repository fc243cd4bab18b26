package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncline/syncline/internal/store"
)

// A server that stays silent for this long counts as unavailable.
const (
	connectTimeout   = 5 * time.Second
	statementTimeout = 30 * time.Second
)

// Every query is written for one index. Ruling the other plans out keeps a
// plan made for a new, empty table good when the table has grown.
const sessionSettings = `
	SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
	SET default_transaction_isolation = 'read committed';
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

func poolConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The library's message quotes the URL, and may miss the password in a malformed one.
		return nil, errors.New(
			"is not a valid postgres:// URL; check its parameters, and percent-encode any of @ : / ? # % in the password",
		)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 8
	}
	server := config.ConnConfig
	server.ConnectTimeout = cmp.Or(server.ConnectTimeout, connectTimeout)
	server.RuntimeParams["application_name"] = cmp.Or(server.RuntimeParams["application_name"], "syncline")
	if server.ValidateConnect == nil {
		server.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
	config.PingTimeout = connectTimeout
	config.AfterConnect = func(ctx context.Context, c *pgx.Conn) error {
		return (&conn{Conn: c, ctx: ctx}).exec(sessionSettings)
	}
	return config, nil
}

// conn is a borrowed connection. Its errors are classified.
type conn struct {
	*pgx.Conn
	ctx context.Context
	// mu lets the users of a snapshot take turns.
	mu sync.Mutex
}

// with lends fn a connection, and rolls back any transaction that it leaves open.
func (b *Backend) with(ctx context.Context, pool *pgxpool.Pool, fn func(*conn) error) error {
	c := &conn{ctx: ctx}
	var pooled *pgxpool.Conn
	err := c.timed(func(ctx context.Context) (err error) {
		pooled, err = pool.Acquire(ctx)
		return err
	})
	if err != nil {
		return err
	}
	c.Conn = pooled.Conn()
	defer pooled.Release()
	defer c.rollback()
	if !b.ready.Load() {
		if err := c.setUp(); err != nil {
			return err
		}
		b.ready.Store(true)
	}
	return fn(c)
}

func (c *conn) rollback() {
	const idle = 'I'
	if !c.IsClosed() && c.PgConn().TxStatus() != idle {
		ending := conn{Conn: c.Conn, ctx: context.Background()}
		_ = ending.exec(`ROLLBACK`) // the pool drops a connection that is left in a transaction
	}
}

func (c *conn) timed(statement func(context.Context) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, cancel := context.WithTimeout(c.ctx, statementTimeout)
	defer cancel()
	err := statement(ctx)
	if err != nil && c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	return classify(err)
}

func (c *conn) exec(sql string, args ...any) error {
	return c.timed(func(ctx context.Context) error {
		_, err := c.Exec(ctx, sql, args...)
		return err
	})
}

func (c *conn) send(batch *pgx.Batch) error {
	return c.timed(func(ctx context.Context) error { return c.SendBatch(ctx, batch).Close() })
}

func collect[T any](c *conn, scan pgx.RowToFunc[T], sql string, args ...any) (values []T, err error) {
	err = c.timed(func(ctx context.Context) error {
		rows, _ := c.Query(ctx, sql, args...) // the rows carry the error
		values, err = pgx.CollectRows(rows, scan)
		return err
	})
	return values, err
}

// classify tells a refusal of one statement from a server that is away.
func classify(err error) error {
	if err == nil || errors.Is(err, store.ErrUnavailable) {
		return err
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch code := refusal.Code; {
		case code == "53100":
			return fmt.Errorf("PostgreSQL: %w (%w)", store.ErrDiskFull, err)
		case refusal.SeverityUnlocalized == "ERROR" && !strings.HasPrefix(code, "40") && !strings.HasPrefix(code, "5"):
			return fmt.Errorf("PostgreSQL: %w", err)
		}
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
}

func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == code
}
