package poll

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

const (
	// A run with Once tries a query this often, or the larger number if that is
	// likely to help: the platform asked for a pause, or the window will shrink.
	fewAttempts, manyAttempts = 3, 8
	// longestWait is the longest Retry-After that a query or a run with Once sits out.
	longestWait = 5 * time.Minute
)

// queryBackoff is how long a device waits after its query has failed.
var queryBackoff = job.Backoff{First: 500 * time.Millisecond, Last: 5 * time.Minute}

// refusedAlone reports whether a working platform has turned down this one request.
func refusedAlone(err error) bool {
	status, ok := errors.AsType[*outbound.StatusError](err)
	return errors.Is(err, outbound.ErrTooLarge) ||
		ok && !status.Temporary() && status.Status != http.StatusUnauthorized && !errors.Is(err, outbound.ErrLogin)
}

// retry waits, and reports true, if a request is worth repeating on the spot.
func (r *Runner) retry(ctx context.Context, err error, failures int) bool {
	if pause := r.throttle.pauseFor(err, failures); pause > 0 {
		return pause <= longestWait && failures < manyAttempts
	}
	return outbound.Temporary(err) && failures < fewAttempts && queryBackoff.Wait(ctx, failures) == nil
}

// fail puts a query's devices back as they were, to be tried again later.
func (r *Runner) fail(q *schedule.Query, err error) {
	failures := q.Failures + 1
	throttled := r.throttle.pauseFor(err, failures) > 0
	backoff := queryBackoff.After(failures)
	backoff += rand.N(backoff / 4)

	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.opts.Once && (throttled || !outbound.Temporary(err)) {
		backoff = 0
	}
	r.scheduler.Fail(q, now.Add(backoff))
	if r.opts.Once && failures >= attempts(q, err, throttled) {
		for _, name := range q.Devices {
			r.scheduler.Remove(name)
		}
		r.report.Failed += len(q.Devices)
	}
	if r.noteFailure(q, err, now) && !r.opts.Once {
		r.log.Warn("a query failed, and will be tried again", "device", q.Devices[0], "error", err)
	}
	if pause := r.throttle.pause(now); pause > 0 {
		r.health.PausedUntil = now.Add(pause).UTC()
	}
	if q.Failures == 0 && !refusedAlone(err) && r.breaker.failed(now) {
		r.health.DownSince = now.UTC()
		r.log.Error("the platform seems down, so it is only probed until it answers", "error", err)
	}
}

// attempts returns how often a run with Once tries a query that fails with err.
func attempts(q *schedule.Query, err error, throttled bool) int {
	status, _ := errors.AsType[*outbound.StatusError](err)
	_, refusal := errors.AsType[*outbound.RefusalError](err)
	switch {
	case throttled, len(q.Devices) > 1: // The scheduler goes on to ask for each device alone.
		return manyAttempts
	case q.Lane == schedule.History && (refusal || refusedAlone(err)),
		status != nil && status.Status == http.StatusRequestEntityTooLarge:
		return manyAttempts
	case outbound.Temporary(err):
		return fewAttempts
	}
	return 1
}

// shortcomings returns why a run with Once has not caught up, if it has not.
func (r *Runner) shortcomings() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	health := &r.health
	var errs []error
	if health.ListError != "" {
		errs = append(errs, fmt.Errorf("list the devices: %s", health.ListError))
	}
	_, unfinished := r.scheduler.Wake()
	switch cause := health.LastFailure; {
	case unfinished && r.throttle.pause(time.Now()) > longestWait:
		errs = append(
			errs,
			fmt.Errorf(
				"the platform asks for a pause until %s: %s", health.PausedUntil.Format(time.RFC3339), cause.Error,
			),
		)
	case unfinished:
		errs = append(errs, fmt.Errorf("gave up on a platform that keeps failing: %s", cause.Error))
	case r.report.Failed > 0:
		failures := maps.Clone(r.failures)
		maps.DeleteFunc(failures, func(device string, _ Failure) bool { return !r.roster.has(device) })
		errs = append(errs, errors.New(summarise(failures, len(r.roster.names))))
	}
	return errors.Join(append(errs, r.reportMissing())...)
}
