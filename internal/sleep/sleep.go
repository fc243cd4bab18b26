// Package sleep waits without outlasting a context.
package sleep

import (
	"context"
	"time"
)

// For waits for d, or until ctx ends. It returns why ctx has ended, if it has.
func For(ctx context.Context, d time.Duration) error { return Unless(ctx, d, nil) }

// Unless is For, except that it also stops waiting when woken receives.
func Unless(ctx context.Context, d time.Duration, woken <-chan struct{}) error {
	select {
	case <-time.After(d):
	case <-woken:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
