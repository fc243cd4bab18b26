package flow

import (
	"context"
	"slices"
	"time"
)

type timer struct {
	cause Cause
	at    time.Time
}

// timers returns when each of the flow's clocks next fires, counting cron from began.
func (r *Runner) timers(ctx context.Context, f *Flow, st state, began, now time.Time) (timers []timer, err error) {
	lastRun := st.Last.StartedAt
	if lastRun.After(now.Add(time.Hour)) { // the clock was far ahead then
		lastRun = time.Time{}
	}
	if every := f.Config.Trigger.Every.Std(); every > 0 {
		at := st.Ticked.Add(every)
		if st.Ticked.IsZero() || st.Ticked.After(now) {
			at = now
		}
		timers = append(timers, timer{ByInterval, at})
	}
	if f.cron != nil {
		timers = append(
			timers, timer{ByCron, f.cron.next(slices.MaxFunc([]time.Time{began, lastRun}, time.Time.Compare))},
		)
	}
	valid, err := r.nextValid(ctx, f, &st.Last)
	return slices.DeleteFunc(append(timers, timer{ByValidity, valid}), func(t timer) bool { return t.at.IsZero() }), err
}

// lastTick returns the interval's latest tick up to now, in step with the one before.
func (f *Flow) lastTick(before, now time.Time) time.Time {
	every := f.Config.Trigger.Every.Std()
	if every == 0 || before.After(now) || now.Sub(before) >= 2*every {
		return now
	}
	return before.Add(now.Sub(before).Truncate(every))
}
