package job

import (
	"context"
	"encoding/json"

	"github.com/syncline/syncline/internal/store"
)

// Orders are what has been asked of a job, kept as one record of a system collection.
// So every process on the store sees the same ones, they wait while no job runs, and
// giving one wakes whoever follows that collection.
//
// Orders are counted, and the job stores the count that it has carried out together
// with the outcome. A crash may then repeat an order, but cannot lose one.
type Orders[T any] struct {
	Store          *store.Store
	Collection, ID string
}

// In returns the orders as a snapshot or a transaction of their collection has them.
func (o Orders[T]) In(from Reader) (orders T, err error) {
	entries, err := from.Get(o.ID)
	if err != nil {
		return orders, err
	}
	return Decode[T](o.ID, entries[0].Data())
}

// Read returns the orders.
func (o Orders[T]) Read(ctx context.Context) (T, error) {
	return store.Query(ctx, o.Store, o.Collection, func(snap *store.Snapshot) (T, error) { return o.In(snap) })
}

// Give changes the orders, durably. Unless change fails, what it does to tx commits too.
func (o Orders[T]) Give(ctx context.Context, change func(*store.Tx, *T) error) error {
	return o.Store.Update(ctx, o.Collection, func(tx *store.Tx) error {
		orders, err := o.In(tx)
		if err != nil {
			return err
		}
		if err := change(tx, &orders); err != nil {
			return err
		}
		data, err := json.Marshal(orders)
		if err == nil {
			_, err = tx.Write(store.Change{ID: o.ID, Data: data})
		}
		return err
	})
}

// Follow calls carryOut at once, and again whenever the orders may have changed,
// until it fails or ctx ends.
func (o Orders[T]) Follow(ctx context.Context, carryOut func(context.Context) error) error {
	watcher, err := o.Store.Watch(o.Collection)
	if err != nil {
		return err
	}
	defer watcher.Close()
	for {
		if err := carryOut(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-watcher.C:
		}
	}
}
