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

// claim is a file lock, which lasts exactly as long as its process.
type claim struct {
	lock     *filelock.Lock
	released atomic.Bool
}

// Claim implements store.Backend.
func (b *Backend) Claim(ctx context.Context, name string, wait bool) (store.Claim, error) {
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
	return &claim{lock: lock}, nil
}

func (c *claim) Lost() <-chan struct{} { return nil }

func (c *claim) Release() {
	c.released.Store(true)
	_ = c.lock.Release() // closing the file frees the lock whatever it reports
}

func (w *writer) Holds(claims []store.Claim) error {
	for _, held := range claims {
		if c, ok := held.(*claim); ok && c.released.Load() {
			return store.ErrLeaseLost
		}
	}
	return nil
}
