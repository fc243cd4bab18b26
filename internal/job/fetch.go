package job

import (
	"context"

	"github.com/syncline/syncline/internal/store"
)

// Fetch is Load for a caller that has no snapshot.
func Fetch[T any](ctx context.Context, s *store.Store, collection, cursor string) (value T, err error) {
	encoded, err := s.Cursor(ctx, collection, cursor)
	if err != nil {
		return value, err
	}
	return Decode[T](cursor, encoded)
}

// Head returns where a collection's log ends now.
func Head(ctx context.Context, s *store.Store, collection string) (head store.Position, err error) {
	err = s.View(ctx, collection, func(snap *store.Snapshot) error {
		head = snap.Head()
		return nil
	})
	return head, err
}
