package poll

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/poll/fetch"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

// tripAfter is how many devices must fail, with no answer between them, for the platform to count as down.
const tripAfter = 5

var probeBackoff = job.Backoff{First: 500 * time.Millisecond, Last: 2 * time.Minute}

// A breaker stops the queries to a platform that is down. Its probes are for a
// device that is likely to work, so that broken ones cannot hold up the rest.
type breaker struct {
	open, probing    bool
	failures, probes int
	// falseAlarms counts the times, since the last answer, that the very first probe succeeded.
	falseAlarms  int
	probeAt      time.Time
	lastAnswered string
}

func (b *breaker) answered(device string) { b.failures, b.falseAlarms, b.lastAnswered = 0, 0, device }

// failed reports whether this failure opens the breaker.
func (b *breaker) failed(now time.Time) bool {
	b.failures++
	if b.open || b.failures < tripAfter<<min(b.falseAlarms, 20) {
		return false
	}
	b.open, b.probes, b.probeAt = true, 0, now.Add(probeBackoff.First)
	return true
}

// shouldGiveUp reports whether a run with Once should end, given the pause that
// the platform has asked for.
func (b *breaker) shouldGiveUp(pause time.Duration) bool {
	return b.open && b.probes >= fewAttempts || pause > longestWait
}

// startProbe needs r.mu, and says when to look again.
func (r *Runner) startProbe(ctx context.Context, group *errgroup.Group, now time.Time) time.Duration {
	b := &r.breaker
	if b.probing || len(r.roster.names) == 0 {
		return longestSleep
	} else if now.Before(b.probeAt) {
		return b.probeAt.Sub(now)
	}
	device := b.lastAnswered
	if !r.roster.has(device) || b.probes > 0 {
		device = r.roster.names[rand.N(len(r.roster.names))]
	}
	to := now.Truncate(time.Second)
	asked := r.roster.query(&schedule.Query{Devices: []string{device}, From: to.Add(-time.Minute), To: to})
	asked.Live = true
	b.probing = true
	r.active++
	group.Go(func() error {
		defer r.adjust(&r.active, -1)
		if err := r.probe(ctx, asked); ctx.Err() == nil {
			r.probed(err)
		}
		return nil
	})
	return longestSleep
}

var errEnough = errors.New("one page is enough")

// probe stores nothing: the device's own query is due as soon as it succeeds.
func (r *Runner) probe(ctx context.Context, asked fetch.Query) error {
	_, err := r.fetcher.Fetch(ctx, asked, func(fetch.Page) error { return errEnough })
	if errors.Is(err, errEnough) || refusedAlone(err) {
		return nil
	}
	return err
}

func (r *Runner) probed(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b, health, now := &r.breaker, &r.health, time.Now()
	b.probing = false
	if err == nil {
		if b.probes == 0 {
			b.falseAlarms++
		}
		b.open, b.failures, health.DownSince = false, 0, time.Time{}
		r.saver.Within(soon)
		r.log.Info("the platform answers again")
		return
	}
	b.probes++
	r.throttle.pauseFor(err, b.probes)
	pause := probeBackoff.After(b.probes + 1)
	if budget := r.config.Budget; budget.Requests > 0 && !r.opts.Once {
		pause = max(pause, budget.Per/time.Duration(budget.Requests))
	}
	b.probeAt = now.Add(pause)
	health.Fail(now, err)
	health.LastFailure.Error, health.LastFailure.At = err.Error(), now.UTC()
	r.saver.Within(whileIdle)
}
