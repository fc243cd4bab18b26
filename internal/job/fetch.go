package job

import (
	"context"

	"github.com/syncline/syncline/internal/store"
)

// Fetch is Load for a caller that has no snapshot.
func Fetch[T any](ctx context.Context, s *store.Store, collection, cursor string) (T, error) {
	return store.Query(ctx, s, collection, func(snap *store.Snapshot) (T, error) { return Load[T](snap, cursor) })
}

// Head returns where a collection's log ends now.
func Head(ctx context.Context, s *store.Store, collection string) (store.Position, error) {
	return store.Query(
		ctx, s, collection, func(snap *store.Snapshot) (store.Position, error) { return snap.Head(), nil },
	)
}
