package postgres

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// channel is an expression for the name of this schema's notification channel.
	channel = `'syncline_' || md5(current_schema())`

	listenPing  = 10 * time.Second
	listenRetry = 500 * time.Millisecond
)

// Listen implements store.Backend.
func (b *Backend) Listen(changed func(collection string)) error {
	b.background.Go(func() {
		for b.life.Err() == nil {
			_ = b.listen(changed) // the watchers' own reads report an outage
			sleep(b.life, listenRetry)
		}
	})
	return nil
}

func (b *Backend) listen(changed func(collection string)) error {
	connected, err := pgx.ConnectConfig(b.life, b.reads.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer connected.Close(b.life)
	c := &conn{Conn: connected, ctx: b.life}
	if err := c.exec(`DO $$ BEGIN EXECUTE format('LISTEN %I', ` + channel + `); END $$`); err != nil {
		return err
	}
	changed("") // anything may have happened while nobody listened
	for err == nil {
		err = b.relayOne(c, changed)
	}
	return err
}

func (b *Backend) relayOne(c *conn, changed func(collection string)) error {
	ctx, cancel := context.WithTimeout(b.life, listenPing)
	defer cancel()
	notification, err := c.WaitForNotification(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return c.exec(`SELECT`) // finds a connection that died in silence
	} else if err != nil {
		return err
	}
	if sender, collection, _ := strings.Cut(notification.Payload, " "); sender != b.sender {
		changed(collection)
	}
	return nil
}

// sleep waits for d, or until ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
