package postgres

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// lockClass is the first key of every advisory lock: "SYNL".
	lockClass = 0x53594e4c
	// stallLimit is how long a node may keep the server waiting while it holds
	// a lock. It is shorter than a lease, so a paused node's locks go first.
	stallLimit = 6 * time.Second
	// lockRound is how long one wait lasts before it looks for a stalled holder.
	lockRound = 3 * time.Second
)

type lockMode string

const (
	exclusive lockMode = "pg_advisory_xact_lock"
	shared    lockMode = "pg_advisory_xact_lock_shared"
)

var limitWaits = fmt.Sprintf(
	`SELECT set_config('lock_timeout', '%d', true), set_config('idle_in_transaction_session_timeout', '%d', true)`,
	lockRound.Milliseconds(), stallLimit.Milliseconds())

// The server's idle timeout misses a node that paused inside a statement, such as COPY.
var evictStalled = fmt.Sprintf(`
	SELECT pg_terminate_backend(pid) FROM pg_stat_activity
	WHERE datname = current_database() AND usename = current_user
		AND wait_event IN ('ClientRead', 'ClientWrite') AND state_change < now() - interval '%d ms'
		AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = %d AND granted)`,
	stallLimit.Milliseconds(), lockClass)

// beginLocked opens a transaction that holds the named locks.
func (c *conn) beginLocked(mode lockMode, names ...string) error {
	lock := fmt.Sprintf(`SELECT %s(%d, hashtext(concat(current_schema(), '/', $1::text)))`, mode, lockClass)
	return c.beginWaiting(func(batch *pgx.Batch) {
		for _, name := range names {
			batch.Queue(lock, name)
		}
	})
}

// beginWaiting opens a transaction with statements that may wait for a lock.
func (c *conn) beginWaiting(queue func(*pgx.Batch)) error {
	const lockNotAvailable = "55P03"
	for {
		var batch pgx.Batch
		batch.Queue(`BEGIN`)
		batch.Queue(limitWaits)
		queue(&batch)
		if err := c.send(&batch); !hasCode(err, lockNotAvailable) {
			return err
		}
		c.rollback()
		if err := c.exec(evictStalled); err != nil {
			return err
		}
	}
}

// ReadLock implements store.Backend.
func (b *Backend) ReadLock(ctx context.Context, collections []string) (func(), error) {
	locked, released := make(chan error, 1), make(chan struct{})
	var holding sync.WaitGroup
	holding.Go(func() {
		locked <- b.with(ctx, b.locks, func(c *conn) error {
			if err := c.beginLocked(shared, collections...); err != nil {
				return err
			}
			locked <- nil
			c.ctx = b.life
			c.keepAlive(released)
			return nil
		})
	})
	if err := <-locked; err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() {
		close(released)
		holding.Wait()
	}), nil
}

// keepAlive shows the server that this node is not paused. If the lock is lost
// all the same, each snapshot taken under it is still whole.
func (c *conn) keepAlive(until <-chan struct{}) {
	for {
		select {
		case <-until:
			return
		case <-c.ctx.Done():
			return
		case <-time.After(stallLimit / 3):
			if c.exec(`SELECT`) != nil {
				return
			}
		}
	}
}
