package peer

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

var (
	reconnects = job.Backoff{First: 200 * time.Millisecond, Last: 30 * time.Second}
	resends    = job.Backoff{First: 5 * time.Second, Last: time.Hour}
)

var errResend = errors.New("it is time to try refused records and stopped collections again")

// A followRun keeps a link up. One loop pushes each local commit and another
// waits for the peer's, so neither direction's trouble delays the other.
type followRun struct {
	*Link
	commits *store.Watcher
	// When the peer is back, recovered wakes the push loop and resend wakes awaitResend.
	recovered, resend chan struct{}
	// resent counts the retries since nothing was refused or stopped.
	resent int
}

// Follow keeps both sides up to date until ctx ends, and then returns nil. It
// outlasts any outage, and fails only if the peer refuses the token or this
// node's store cannot be read.
func (l *Link) Follow(ctx context.Context) error {
	commits, err := l.store.Watch()
	if err != nil {
		return err
	}
	defer commits.Close()
	f := &followRun{Link: l, commits: commits, recovered: make(chan struct{}, 1), resend: make(chan struct{}, 1)}
	l.state.begin(ctx)
	l.state.follow(ctx, l.patience(true), f.peerIsBack)
	for plans := rate.NewLimiter(rate.Every(time.Second), maxReplans); err == nil; {
		err = plans.Wait(ctx)
		if err == nil {
			err = f.run(ctx)
		}
	}
	if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, l.finish(ctx))
}

func (f *followRun) peerIsBack() {
	job.Wake(f.recovered)
	job.Wake(f.resend)
}

// run follows under one plan.
func (f *followRun) run(ctx context.Context) error {
	if err := f.plan(ctx); err != nil {
		return err
	}
	group, planned := errgroup.WithContext(ctx)
	group.Go(func() error { return f.repeat(planned, pulling, nil, f.poll) })
	group.Go(func() error { return f.repeat(planned, pushing, f.recovered, f.pushCommits) })
	group.Go(func() error { return f.awaitResend(planned) })
	switch err := group.Wait(); {
	case errors.Is(err, errResend):
		f.retry()
		if f.hasStopped() {
			// Only a whole sync shows that a collection works again. If it fails, the loops report why.
			_ = f.converge(ctx)
		}
	case !errors.Is(err, errReplan):
		return err
	}
	return nil
}

// repeat calls step for ever, with a pause after each failure. A peer that hangs
// up, as it does when it stops, is at fault only if the next attempt fails too.
func (f *followRun) repeat(
	ctx context.Context, which loop, early <-chan struct{}, step func(context.Context) error,
) error {
	for failures, excused := 0, false; ; {
		began, gains := time.Now(), f.counts.gains[which].Load()
		err := step(ctx)
		if err == nil || f.counts.gains[which].Load() > gains || time.Since(began) > reconnects.Last {
			failures, excused = 0, false
		}
		if err == nil {
			continue
		}
		if ctx.Err() != nil || errors.Is(err, errReplan) {
			return err
		}
		if !hungUp(err) || excused {
			f.state.failed(which, err)
		} else if which == pulling {
			f.peerIsBack() // The peer may restart before the next attempt can tell.
		}
		excused = hungUp(err)
		if statusOf(err) == http.StatusUnauthorized {
			return err
		}
		f.pace.shrink()
		failures++
		wait := reconnects.After(failures)
		// Edges that lost their hub together should not return together.
		if err := job.SleepUnless(ctx, wait/2+rand.N(wait/2), early); err != nil {
			return err
		}
	}
}

func (f *followRun) poll(ctx context.Context) error {
	if refusal := f.store.Space().Admit(0); refusal != nil {
		return f.declinePull(ctx, refusal)
	}
	return f.exchange(ctx, &request{pull: true, wait: true})
}

func (f *followRun) pushCommits(ctx context.Context) error {
	if f.openEnded(config.Pull) {
		routes, _, err := f.routes(ctx)
		if err != nil {
			return err
		}
		if len(routes) != len(f.tracks) {
			return errReplan
		}
	}
	if err := f.drain(ctx, false); err != nil {
		return err
	}
	f.state.drained()
	select {
	case <-f.commits.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// awaitResend returns errResend when refused records or stopped collections are worth another try:
// ever more rarely, and whenever the peer comes back, perhaps with new limits.
func (f *followRun) awaitResend(ctx context.Context) error {
	pending := func() bool { return f.hasStopped() || slices.ContainsFunc(f.tracks, (*track).hasRefusals) }
	for {
		for !pending() {
			f.resent = 0
			select {
			case <-f.refusals:
			case <-f.resend:
			case <-ctx.Done():
				return nil
			}
		}
		if job.SleepUnless(ctx, resends.After(1+f.resent), f.resend) != nil {
			return nil
		}
		if pending() {
			f.resent++
			return errResend
		}
	}
}

func (f *followRun) hasStopped() bool { return len(f.state.read().Stopped) > 0 }
