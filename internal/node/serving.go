package node

import (
	"context"
	"errors"

	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
)

// servingLease is held by one of the processes that serve a store, and waited for by the rest.
const servingLease = "serve"

func (n *Node) servingJobs() ([]job, error) {
	return []job{{name: servingLease, exclusive: true, run: func(ctx context.Context) error {
		<-ctx.Done()
		return nil
	}}}, nil
}

// Serving reports whether some process is running serve on a store.
func Serving(ctx context.Context, s *store.Store) (bool, error) {
	if names, err := s.AllCollections(ctx); len(names) == 0 && !s.Shared() {
		return false, err // asking for the lease would create the data directory
	}
	return servingLeaseHeld(ctx, s)
}

// Serving reports whether some process is running serve on the node's store, even one that holds nothing yet.
func (n *Node) Serving(ctx context.Context) (bool, error) {
	if !n.Store.Shared() && !sqlite.Prepared(string(n.Config.Data)) {
		return false, nil
	}
	return servingLeaseHeld(ctx, n.Store)
}

func servingLeaseHeld(ctx context.Context, s *store.Store) (bool, error) {
	_, release, err := s.TryLease(ctx, servingLease)
	if errors.Is(err, store.ErrLeaseHeld) {
		return true, nil
	} else if err == nil {
		release()
	}
	return false, err
}

// Idle fails if serve is running on the store, or another caller is between
// Idle and release.
func (n *Node) Idle(ctx context.Context) (alone context.Context, release func(), err error) {
	alone, release, err = n.Store.TryLease(ctx, servingLease)
	if errors.Is(err, store.ErrLeaseHeld) {
		err = errors.New("serve is running on this node's store: stop it first")
	}
	return alone, release, err
}
