package poll

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

const (
	// longestGrace is the most that queries may fail before that is recorded.
	longestGrace = time.Minute
	// Rounds are at least shortestRest apart, and take a small share of the time.
	shortestRest = 250 * time.Millisecond
	restFactor   = 200
)

// A lookout records the changes of state of a runner's devices. Being late is
// common and brief, so here it counts as being online.
type lookout struct {
	*Runner
	began time.Time
	// recorded is nil until it has been read, and after a commit of unknown outcome.
	recorded map[string]State
	// lost holds when each device was found unreachable, and forced the silence
	// that a query was last made to confirm.
	lost, forced map[string]time.Time
	// next is when a state may change without a query's ending.
	next time.Time
}

func (r *Runner) newLookout() *lookout {
	return &lookout{Runner: r, began: time.Now().Truncate(time.Second), lost: map[string]time.Time{}, forced: map[string]time.Time{}}
}

// run makes a round whenever a query has ended. No failure of its own stops the polling.
func (l *lookout) run(ctx context.Context) error {
	for failing := false; ; {
		began := time.Now()
		err := l.round(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			l.log.Warn("cannot record the devices' states yet", "error", err)
		}
		if failing = err != nil; failing {
			l.next = began.Add(whileBusy)
		}
		if err := job.Sleep(ctx, min(max(shortestRest, restFactor*time.Since(began)), whileBusy)); err != nil {
			return err
		}
		_ = job.SleepUnless(ctx, time.Until(l.next), l.queried)
	}
}

func (l *lookout) round(ctx context.Context) error {
	if l.recorded == nil {
		recorded, err := l.recordedStates(ctx)
		if err != nil {
			return err
		}
		l.recorded = recorded
	}
	now := time.Now().Round(0)
	if l.next = now.Add(longestSleep); now.Before(timetext.EarliestClock) {
		return nil
	}
	l.mu.Lock()
	names := l.roster.names
	l.mu.Unlock()
	// Taking some devices at a time holds up no query, and bounds the alerts in memory.
	const atATime = 2000
	for some := range slices.Chunk(names, atATime) {
		for alerts := range slices.Chunk(l.changes(some), atATime) {
			if err := l.record(ctx, alerts); err != nil {
				l.recorded = nil
				return err
			}
			for _, alert := range alerts {
				l.recorded[alert.Device] = alert.State
			}
		}
	}
	return nil
}

func (l *lookout) changes(names []string) (alerts []Alert) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now().Round(0)
	v := l.view(now)
	judge := func(device, asked string, d *schedule.Description) {
		if _, retired := l.roster.retired[device]; retired {
			return
		}
		state, cause := l.settled(&v, device, asked, d)
		if previous := l.recorded[device]; state != Waiting && state != previous {
			alerts = append(alerts, Alert{
				Node: l.node, Source: l.Name, Device: device, Time: now.UTC().Truncate(time.Millisecond),
				State: state, Previous: previous, Newest: d.Newest.UTC(), Error: cause,
			})
		}
	}
	for _, name := range names {
		d, _ := l.scheduler.Describe(name, now)
		if name != "" || !l.judgeMembers(d, judge) {
			judge(name, name, &d)
		}
	}
	return alerts
}

// judgeMembers goes through the devices that rows have named, where one request
// serves all, and reports whether there are any.
func (l *lookout) judgeMembers(all schedule.Description, judge func(device, asked string, d *schedule.Description)) (some bool) {
	for name := range l.recorded {
		l.members[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(l.members)) {
		d, standing := l.scheduler.DescribeMember(name, all)
		switch standing {
		case schedule.Regular:
			judge(name, "", &d)
		case schedule.Unknown:
			delete(l.members, name)
		}
		some = some || standing != schedule.Unknown
	}
	return some
}

// settled returns the state to record, or Waiting while the evidence is too thin.
func (l *lookout) settled(v *Survey, device, asked string, d *schedule.Description) (_ State, cause string) {
	state := v.state(asked, d)
	if state == Unreachable {
		failure := v.failures[asked]
		if failure.Lane != schedule.Live || failure.Error == "" {
			failure = Failure{Error: v.Status.LastFailure.Error, Since: v.Status.DownSince}
		}
		l.lost[device] = v.at
		if !l.opts.Once && !l.reached(later(failure.Since, l.began).Add(min(d.Step, longestGrace)), v.at) {
			return Waiting, ""
		}
		return Unreachable, failure.Error
	}
	if state != Silent && v.silentAfter > 0 && !d.Newest.IsZero() {
		l.confirmSilence(device, asked, d.Newest.Add(v.silentAfter+time.Second), v.at)
	}
	// What was stored by an earlier run, or seen before an outage, is no news.
	if since := cmp.Or(l.lost[device], l.began); d.LastQuery.Before(since.Truncate(time.Second)) && !since.After(v.at) {
		return Waiting, ""
	}
	if delete(l.lost, device); state == Late {
		return Online, ""
	}
	return state, ""
}

// confirmSilence asks once when silent_after is up, however long the policy would wait.
func (l *lookout) confirmSilence(device, asked string, deadline, now time.Time) {
	if l.reached(deadline, now) && !l.forced[device].Equal(deadline) {
		l.forced[device] = deadline
		l.scheduler.PollNow(now, []string{asked})
		l.wake()
	}
}

// reached reports whether it is time, and otherwise has a round made then.
func (l *lookout) reached(deadline, now time.Time) bool {
	if deadline.After(now) && deadline.Before(l.next) {
		l.next = deadline
	}
	return !deadline.After(now)
}
