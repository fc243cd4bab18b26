package job

import (
	"context"
	"time"
)

// A Backoff is a pause that doubles with each failure in a row, from First to Last.
type Backoff struct{ First, Last time.Duration }

// After returns the pause after a number of failures in a row.
func (b Backoff) After(failures int) time.Duration {
	pause := b.First
	for ; failures > 1 && 0 < pause && pause < b.Last; failures-- {
		pause *= 2
	}
	return min(pause, b.Last)
}

// Wait sleeps for the pause after a number of failures in a row.
func (b Backoff) Wait(ctx context.Context, failures int) error { return Sleep(ctx, b.After(failures)) }

// Sleep waits for d, or until ctx ends. It returns why ctx has ended, if it has.
func Sleep(ctx context.Context, d time.Duration) error { return SleepUnless(ctx, d, nil) }

// SleepUnless is Sleep, except that it also stops waiting when woken receives.
func SleepUnless(ctx context.Context, d time.Duration, woken <-chan struct{}) error {
	if d <= 0 {
		return context.Cause(ctx) // See Saver.Within for why no timer is made.
	}
	select {
	case <-time.After(d):
	case <-woken:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Wake sends on a channel with room for one signal, unless one is waiting there.
func Wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
