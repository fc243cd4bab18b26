package hub

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/logwait"
)

// worthTelling is how many entries of other edges a waiting reply lets pass
// before it spends bytes on moving the caller's cursor.
const worthTelling = 10_000

// waitForChanges keeps the reply open, with a beat now and then, until it has sent
// records. The caller's next request then acknowledges them.
func (x *exchange) waitForChanges(ctx context.Context, pulls []*topic) error {
	until := time.Now().Add(wire.MaxWait).UTC()
	x.note(func(v *edgeState) { v.WaitsUntil = until })
	err := x.beatUntil(ctx, pulls, until)
	if err != nil {
		x.note(func(v *edgeState) {
			if v.WaitsUntil.Equal(until) {
				v.WaitsUntil = time.Time{}
			}
		})
	}
	return err
}

func (x *exchange) beatUntil(ctx context.Context, pulls []*topic, until time.Time) error {
	for beat := time.Now().Add(x.hello.Heartbeat()); !x.over && time.Now().Before(until); {
		if err := x.flush(); err != nil {
			return err
		}
		switch err := x.await(ctx, pulls, beat); {
		case errors.Is(err, errBeat):
			beat = time.Now().Add(x.hello.Heartbeat())
			err := errors.Join(x.tellProgress(pulls, worthTelling), x.send(wire.AppendFrame(nil, wire.KindBeat, nil)))
			if err != nil {
				return err
			}
		case errors.Is(err, errUnnamed):
			if err := x.offer(ctx, time.Now().Add(-catalogLag)); err != nil {
				return err
			}
		case err != nil:
			return err
		default:
			if err := x.catchUp(ctx, pulls); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	errBeat    = errors.New("a heartbeat is due")
	errUnnamed = errors.New("a collection has appeared")
)

// await returns nil when a pull may have records.
func (x *exchange) await(ctx context.Context, pulls []*topic, beat time.Time) error {
	ctx, interrupt := context.WithCancelCause(ctx)
	var discovery sync.WaitGroup
	defer discovery.Wait()
	defer interrupt(nil)
	defer time.AfterFunc(time.Until(beat), func() { interrupt(errBeat) }).Stop()
	if x.hello.Discover {
		discovery.Go(func() { interrupt(x.discover(ctx)) })
	}
	interests := make([]logwait.Interest, len(pulls))
	for i, t := range pulls {
		interests[i] = logwait.Interest{
			Collection: t.Collection,
			After:      t.reader.After,
			Scope:      t.reader.Scope,
			SkipFrom:   x.hello.Tag,
		}
	}
	through, err := x.hub.Waiter.Wait(ctx, interests...)
	for i, t := range pulls {
		t.reader.After = through[i]
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// discover returns errUnnamed once there is a collection to offer.
func (x *exchange) discover(ctx context.Context) error {
	commits, err := x.hub.Store.Watch()
	if err != nil {
		return err
	}
	defer commits.Close()
	for since := time.Now(); ; {
		// The pause lets followers share one listing, however busy the store.
		if job.Sleep(ctx, min(catalogLag, x.hello.Heartbeat()/2)) != nil {
			return nil
		}
		if names, err := x.unnamed(ctx, since); err != nil || len(names) > 0 {
			return cmp.Or(err, errUnnamed)
		}
		select {
		case <-commits.C:
			since = time.Now()
		case <-ctx.Done():
			return nil
		}
	}
}

// offer tells a caller that wants every collection of those that it did not name.
func (x *exchange) offer(ctx context.Context, since time.Time) error {
	if !x.hello.Discover {
		return nil
	}
	names, err := x.unnamed(ctx, since)
	if len(names) == 0 || err != nil {
		return err
	}
	x.over = true
	return x.send(wire.AppendMessage(nil, wire.Offer{Collections: names}))
}

func (x *exchange) unnamed(ctx context.Context, since time.Time) ([]string, error) {
	names, err := x.hub.catalog.list(ctx, since)
	return slices.DeleteFunc(names, func(name string) bool {
		return x.topic(name) != nil || x.grant.Readable(name).Empty()
	}), err
}

const catalogLag = 100 * time.Millisecond

// A catalog shares listings of the store's collections among requests.
type catalog struct {
	store *store.Store

	mu    sync.Mutex
	names []string
	taken time.Time
}

// list returns a listing that was begun after since.
func (c *catalog) list(ctx context.Context, since time.Time) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.taken.After(since) {
		now := time.Now()
		names, err := c.store.Collections(ctx)
		if err != nil {
			return nil, err
		}
		c.names, c.taken = names, now
	}
	return slices.Clone(c.names), nil
}
