package flow

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// longestWait bounds a wait, because timers do not follow a wall clock that is
// set, and nothing tells of a run that another process left unfinished.
const longestWait = 10 * time.Second

// byResuming takes up an interrupted run. The run keeps the cause that started it.
const byResuming Cause = "resume"

// A request is the latest order to run a flow.
type request struct {
	Token string `json:"request"`
}

// fingerprint is what the state keeps of the request that a run has answered.
func (q request) fingerprint() string {
	return record.Data(fmt.Sprintf(`{"request":%q}`, q.Token)).Fingerprint()
}

func (r *Runner) requests(f *Flow) job.Orders[request] {
	return job.Orders[request]{Store: r.store, Collection: systemCollection, ID: f.Name}
}

// Request asks, durably, for a run by whichever process follows the flow.
// Requests made before a run begins are all answered by it.
func (r *Runner) Request(ctx context.Context, f *Flow) error {
	return r.requests(f).Give(ctx, func(_ *store.Tx, q *request) error {
		q.Token = rand.Text()
		return nil
	})
}

// Follow runs a flow whenever a trigger fires, until ctx ends; the run that is
// then under way is left to be resumed. What is due is judged from the store,
// and again under the lease, so several processes run each trigger once.
func (r *Runner) Follow(ctx context.Context, f *Flow) error {
	watched := []string{systemCollection}
	for _, change := range f.changes {
		watched = append(watched, change.Collection)
	}
	watcher, err := r.store.Watch(watched...)
	if err != nil {
		return err
	}
	defer watcher.Close()
	t := &triggers{Runner: r, flow: f, began: r.store.Now().Round(0), quiet: map[config.Selection]store.Position{}}
	for ctx.Err() == nil {
		_, cause, next, err := t.due(ctx)
		if err == nil && cause == ByChange {
			err = t.debounce(ctx, next)
		}
		if err == nil && cause != "" {
			err = t.fire(ctx)
		} else if err == nil {
			t.wait(ctx, watcher, next)
		}
		if err != nil {
			return firstCause(ctx, err)
		}
	}
	return context.Cause(ctx)
}

// triggers decides, in one process, when a flow runs.
type triggers struct {
	*Runner
	flow *Flow
	// began is the time from which cron counts: ticks that passed while the node
	// was down, or that its clock jumped over, are not made up.
	began time.Time
	// retried is set once a failure from before Follow began has had its second chance.
	retried bool
	// quiet holds how far each watched log is known to have no news.
	quiet map[config.Selection]store.Position
}

func (t *triggers) wait(ctx context.Context, watcher *store.Watcher, until time.Time) {
	before := t.store.Now().Round(0)
	_ = job.SleepUnless(ctx, earliest(until, before.Add(longestWait)).Sub(before), watcher.C) // Follow checks ctx.
	if now := t.store.Now().Round(0); now.Sub(before).Abs() > longestWait+time.Minute {
		t.began = now
	}
}

// debounce waits for the rest of a burst of changes, but delays no other
// trigger: a timer not at all, and a request for at most a second.
func (t *triggers) debounce(ctx context.Context, nextTimer time.Time) error {
	for end := time.Now().Add(t.flow.Config.Trigger.Debounce.Std()); ; {
		wait := min(time.Until(end), time.Second)
		if !nextTimer.IsZero() {
			wait = min(wait, nextTimer.Sub(t.store.Now()))
		}
		err := job.Sleep(ctx, wait)
		if err != nil || !time.Now().Before(end) {
			return err
		}
		var cause Cause
		_, cause, nextTimer, err = t.due(ctx)
		if err != nil || cause != ByChange {
			return err
		}
	}
}

// fire makes the run that is due, unless another process has made it meanwhile.
func (t *triggers) fire(ctx context.Context) error {
	leased, release, err := t.lease(ctx, t.flow, slog.LevelDebug)
	if err != nil {
		return err
	}
	defer release()
	st, cause, _, err := t.due(ctx)
	t.retried = true
	if err != nil || cause == "" {
		return err
	}
	run, err := t.run(
		ctx, leased, t.flow, st, start{cause: cause, mechanism: t.flow.Config.Mechanism, onStop: Interrupted},
	)
	if err == nil {
		t.logRun(run)
	}
	return err
}

// due returns the cause of a run that should start now, if any, and when the next timer fires.
func (t *triggers) due(ctx context.Context) (st state, cause Cause, next time.Time, err error) {
	f, now := t.flow, t.store.Now()
	if f.checkClock(now) != nil {
		return st, "", next, nil //nolint:nilerr // The triggers wait for the clock.
	}
	st, err = t.loadState(ctx, f)
	if err != nil || st.Last.Status.unfinished() {
		return st, byResuming, next, err
	}
	latest, err := t.requests(f).Read(ctx)
	if err != nil || latest.Token != "" && latest.fingerprint() != st.Answered {
		return st, ByHand, next, err
	}
	if f.Config.Trigger.IsZero() {
		return st, "", next, nil
	}
	if len(f.changes) > 0 && st.Last.Status == Failed && !t.retried {
		return st, ByRestart, next, nil
	}
	t.retried = true

	timers, err := t.timers(ctx, f, st, t.began, now)
	if err != nil {
		return st, "", next, err
	}
	for _, timer := range timers {
		next = earliest(next, timer.at)
		if !timer.at.After(now) {
			return st, timer.cause, next, nil
		}
	}
	for _, change := range f.changes {
		changed, err := t.changed(ctx, change, st.Seen[change.Collection])
		if changed || err != nil {
			return st, ByChange, next, err
		}
	}
	return st, "", next, nil
}
