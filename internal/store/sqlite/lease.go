package sqlite

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/syncline/syncline/filelock"
	"github.com/syncline/syncline/internal/store"
)

// lease is a file lock, which lasts exactly as long as its process.
type lease struct {
	lock     *filelock.Lock
	released atomic.Bool
}

// TakeLease implements store.Backend.
func (b *Backend) TakeLease(ctx context.Context, name string, wait bool) (store.Lease, error) {
	if !wait {
		var giveUp context.CancelCauseFunc
		ctx, giveUp = context.WithCancelCause(ctx)
		giveUp(store.ErrLeaseHeld)
	}
	sum := sha256.Sum256([]byte(name))
	lock, err := b.acquire(ctx, b.runPath(fmt.Sprintf("%x.lease", sum[:12])), filelock.Write)
	if errors.Is(err, store.ErrLeaseHeld) {
		return nil, store.ErrLeaseHeld
	} else if err != nil {
		return nil, err
	}
	return &lease{lock: lock}, nil
}

func (l *lease) Lost() <-chan struct{} { return nil }

func (l *lease) Release() {
	l.released.Store(true)
	_ = l.lock.Release() // closing the file frees the lock whatever it reports
}

func (w *writer) CheckLeases(leases []store.Lease) error {
	for _, held := range leases {
		if l, ok := held.(*lease); ok && l.released.Load() {
			return store.ErrLeaseLost
		}
	}
	return nil
}
