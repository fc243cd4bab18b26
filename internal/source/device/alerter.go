package device

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"time"

	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

const (
	// longestGrace is the most that a device may be unreachable before that is recorded.
	longestGrace = time.Minute
	// Rounds are between these apart, and take a small share of the time.
	shortestRest, longestRest = 250 * time.Millisecond, 5 * time.Second
	restFactor                = 200
)

// An Alerter records the changes of state of a source's devices, however their readings
// arrive. Being late is common and brief, so here it counts as being online.
type Alerter struct {
	Store        *store.Store
	Log          *slog.Logger
	Node, Source string
	SilentAfter  time.Duration
	// Devices yields what is known of every device, some thousands at a time.
	Devices iter.Seq[[]Activity]
	// Check, if set, is called once a device has been quiet for SilentAfter, to have it asked.
	Check func(device string)
	// Began is when the source started. What it had seen before is no news.
	Began time.Time
	// NoGrace records an unreachable device at once, for a source that is about to stop.
	NoGrace bool

	// recorded is nil until it has been read, and after a commit of unknown outcome.
	recorded map[string]State
	// lost holds when each device was found unreachable, and checked the deadline for which Check was last called.
	lost, checked map[string]time.Time
	// next is when a state may change although nothing arrives.
	next time.Time
}

// Run makes a round whenever changed receives, until ctx ends. It outlasts failures of the store.
func (a *Alerter) Run(ctx context.Context, changed <-chan struct{}) error {
	for failing := false; ; {
		began := time.Now()
		err := a.Round(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			a.Log.Warn("cannot record the devices' states yet", "error", err)
		}
		failing = err != nil
		if failing {
			a.next = began.Add(longestRest)
		}
		if err := job.Sleep(ctx, min(max(shortestRest, restFactor*time.Since(began)), longestRest)); err != nil {
			return err
		}
		_ = job.SleepUnless(ctx, time.Until(a.next), changed)
	}
}

// Round records each device whose state has changed.
func (a *Alerter) Round(ctx context.Context) error {
	if a.recorded == nil {
		recorded, err := Recorded(ctx, a.Store, a.Source)
		if err != nil {
			return err
		}
		a.recorded, a.lost, a.checked = recorded, map[string]time.Time{}, map[string]time.Time{}
	}
	a.next = time.Now().Round(0).Add(time.Minute)
	if time.Now().Before(timetext.EarliestClock) {
		return nil
	}
	for devices := range a.Devices {
		var alerts []Alert
		now := time.Now().Round(0)
		for _, d := range devices {
			state, previous := a.judge(&d, now), a.recorded[d.Name]
			if state == Waiting || state == previous {
				continue
			}
			a.recorded[d.Name] = state
			alerts = append(alerts, Alert{
				Node: a.Node, Source: a.Source, Device: d.Name, Time: now.UTC().Truncate(time.Millisecond),
				State: state, Previous: previous, Newest: d.Newest.UTC(), Error: d.Error,
			})
		}
		if err := record(ctx, a.Store, alerts); err != nil {
			a.recorded = nil
			return err
		}
	}
	return nil
}

// judge returns the state to record, or Waiting while the evidence is too thin.
func (a *Alerter) judge(d *Activity, now time.Time) State {
	state, began := d.State(a.SilentAfter), a.Began.Truncate(time.Second)
	if state == Unreachable {
		a.lost[d.Name] = now
		grace := min(d.Step, longestGrace)
		if a.NoGrace || a.isPast(d.FailingSince.Add(grace), now) && a.isPast(began.Add(grace), now) {
			return Unreachable
		}
		return Waiting
	}
	if deadline := d.Newest.Add(
		a.SilentAfter + time.Second,
	); state != Silent && a.SilentAfter > 0 && !d.Newest.IsZero() &&
		a.isPast(deadline, now) && !a.checked[d.Name].Equal(deadline) &&
		a.Check != nil {
		a.checked[d.Name] = deadline
		a.Check(d.Name)
	}
	// What an earlier run stored, or was seen before an outage, is no news.
	if since := cmp.Or(a.lost[d.Name], began); d.Checked.Before(since.Truncate(time.Second)) && !since.After(now) {
		return Waiting
	}
	delete(a.lost, d.Name)
	if state == Late {
		return Online
	}
	return state
}

// isPast reports whether a deadline has come, and otherwise has a round made then.
func (a *Alerter) isPast(deadline, now time.Time) bool {
	if deadline.After(now) && deadline.Before(a.next) {
		a.next = deadline
	}
	return !deadline.After(now)
}
