package store

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// The ways a lease can be denied.
var (
	ErrLeaseHeld = errors.New("another process is doing this work")
	ErrLeaseLost = errors.New("this work has passed to another node")
)

// Lease waits until this caller alone, among all processes on the store, holds
// name, which may be any short text. A holder that dies frees it.
//
// The returned context ends if the lease is lost, and fences the work: no
// Update made with it commits after the lease has passed on.
func (s *Store) Lease(ctx context.Context, name string) (leased context.Context, release func(), err error) {
	return s.lease(ctx, name, true)
}

// TryLease is Lease, but fails with ErrLeaseHeld instead of waiting.
func (s *Store) TryLease(ctx context.Context, name string) (leased context.Context, release func(), err error) {
	return s.lease(ctx, name, false)
}

type leasesKey struct{}

func (s *Store) lease(ctx context.Context, name string, wait bool) (context.Context, func(), error) {
	lease, err := s.backend.TakeLease(ctx, name, wait)
	if err != nil {
		return nil, nil, err
	}
	leases := append(slices.Clip(leasesOf(ctx)), lease)
	leased, cancel := context.WithCancelCause(context.WithValue(ctx, leasesKey{}, leases))
	go func() {
		select {
		case <-lease.Lost():
			cancel(ErrLeaseLost)
		case <-leased.Done():
		}
	}()
	return leased, sync.OnceFunc(func() {
		cancel(ErrLeaseLost)
		lease.Release()
	}), nil
}

func leasesOf(ctx context.Context) []Lease {
	leases, _ := ctx.Value(leasesKey{}).([]Lease)
	return leases
}

// Shared reports whether the store is meant for several nodes at once.
func (s *Store) Shared() bool {
	_, shared := s.backend.(SharedBackend)
	return shared
}

// Leased lists the leases now held on a Shared store whose names start with prefix.
func (s *Store) Leased(ctx context.Context, prefix string) ([]string, error) {
	if shared, ok := s.backend.(SharedBackend); ok {
		return shared.Leased(ctx, prefix)
	}
	return nil, errors.ErrUnsupported
}
