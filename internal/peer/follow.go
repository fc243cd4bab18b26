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

// Pauses double from the first to the last.
const (
	firstReconnect = 200 * time.Millisecond
	lastReconnect  = 30 * time.Second
	firstResend    = 5 * time.Second
	lastResend     = time.Hour
)

var errResend = errors.New("it is time to try refused records again")

// A follower keeps a link up. One loop pushes each local commit and another
// waits for the peer's, so neither direction's trouble holds up the other.
type follower struct {
	*Link
	commits *store.Watcher
	// recovered tells the push loop, and resend the timer of refused records,
	// that the peer is back.
	recovered, resend signal
	resendAfter       time.Duration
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
	f := &follower{Link: l, commits: commits, recovered: newSignal(), resend: newSignal(), resendAfter: firstResend}
	l.journal.begin(ctx)
	l.journal.follow(l.patience(true), f.peerIsBack)
	for plans := rate.NewLimiter(rate.Every(time.Second), maxReplans); err == nil; {
		if err = plans.Wait(ctx); err == nil {
			err = f.run(ctx)
		}
	}
	if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, l.finish(ctx))
}

func (f *follower) peerIsBack() {
	f.recovered.raise()
	f.resend.raise()
}

// run follows under one plan.
func (f *follower) run(ctx context.Context) error {
	if err := f.plan(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return f.repeat(ctx, pulling, nil, f.poll) })
	group.Go(func() error { return f.repeat(ctx, pushing, f.recovered, f.pushCommits) })
	group.Go(func() error { return f.awaitResend(ctx) })
	switch err := group.Wait(); {
	case errors.Is(err, errResend):
		f.retryRefused()
	case !errors.Is(err, errReplan):
		return err
	}
	return nil
}

// repeat calls step for ever, with a pause after each failure. A peer that hangs
// up, as it does when it stops, is at fault only if the next attempt fails too.
func (f *follower) repeat(ctx context.Context, which loop, early signal, step func(context.Context) error) error {
	for wait, excused := firstReconnect, false; ; {
		began, gains := time.Now(), f.tally.gains[which].Load()
		err := step(ctx)
		if err == nil || f.tally.gains[which].Load() > gains || time.Since(began) > lastReconnect {
			wait, excused = firstReconnect, false
		}
		if err == nil {
			continue
		}
		if ctx.Err() != nil || errors.Is(err, errReplan) {
			return err
		}
		if !hungUp(err) || excused {
			f.journal.failed(ctx, which, err)
		} else if which == pulling {
			f.peerIsBack() // it may restart before the next attempt can tell
		}
		excused = hungUp(err)
		if hasStatus(err, func(status int) bool { return status == http.StatusUnauthorized }) {
			return err
		}
		f.pace.shrink()
		// Edges that lost their hub together should not return together.
		if err := job.SleepUnless(ctx, wait/2+rand.N(wait/2), early); err != nil {
			return err
		}
		wait = min(2*wait, lastReconnect)
	}
}

func (f *follower) poll(ctx context.Context) error {
	if refusal := f.store.Space().Admit(0); refusal != nil {
		return f.declinePull(ctx, refusal)
	}
	return f.exchange(ctx, &request{parcel: &parcel{}, pull: true, hold: true})
}

func (f *follower) pushCommits(ctx context.Context) error {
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
	f.journal.cleared(ctx, pushing)
	select {
	case <-f.commits.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// awaitResend returns errResend when refused records are worth another try:
// ever more rarely, and whenever the peer comes back, perhaps with new limits.
func (f *follower) awaitResend(ctx context.Context) error {
	refused := func() bool { return slices.ContainsFunc(f.tracks, (*track).hasRefusals) }
	for {
		for !refused() {
			f.resendAfter = firstResend
			select {
			case <-f.refusals:
			case <-f.resend:
			case <-ctx.Done():
				return nil
			}
		}
		if job.SleepUnless(ctx, f.resendAfter, f.resend) != nil {
			return nil
		}
		if refused() {
			f.resendAfter = min(2*f.resendAfter, lastResend)
			return errResend
		}
	}
}

func (t *track) hasRefusals() (some bool) {
	t.locked(func() {
		some = !t.push.Empty() && len(t.outgoing.reasons) > 0 || !t.pull.Empty() && len(t.incoming.reasons) > 0
	})
	return some
}
