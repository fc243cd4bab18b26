package schedule

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll/policy"
)

// Description is how a device stands, for people to read. Times that have not
// happened and durations that are not known are zero.
type Description struct {
	// Period is the learned reporting period.
	Period time.Duration
	// Cadence is the time between uploads: more than Period if they are batches.
	Cadence time.Duration
	// Step is the time to expect between uploads: Cadence, or until that is learned the configured period.
	Step time.Duration
	// Newest is when the newest reading was measured.
	Newest    time.Time
	LastQuery time.Time
	Next      time.Time
	Reason    string
	Priority  config.Priority
	MaxLag    time.Duration
	// Gaps counts the gaps that are still being looked at.
	Gaps int
	// Backlog is how much history is yet to be fetched.
	Backlog time.Duration
	// Missing spans the history that is out of reach, if it has a cause.
	Missing Missing
}

// Describe returns false for a device that was not added.
func (s *Scheduler) Describe(name string, now time.Time) (Description, bool) {
	d, ok := s.devices[name]
	if !ok {
		return Description{}, false
	}
	description := Description{
		Period:    duration(d.learned.Period(0)),
		Cadence:   duration(d.learned.Cadence),
		Step:      duration(cmp.Or(d.learned.Cadence, d.period)),
		Newest:    instant(d.cursor),
		LastQuery: instant(d.learned.Asked),
		Next:      instant(max(d.live.due, seconds(now))),
		Reason:    string(d.reason),
		Priority:  d.priority,
		Gaps:      len(d.gaps.open),
		Backlog:   duration(d.backlog.length()),
		Missing:   s.describeMissing(d),
	}
	if description.Newest.IsZero() {
		// Readings from before since move no cursor.
		description.Newest = instant(d.learned.Newest)
	}
	if limit := s.maxLag(d); !math.IsInf(limit, 1) {
		description.MaxLag = duration(limit)
	}
	return description, true
}

// Progress returns how much history all devices together have been asked for
// and have to be asked for, in seconds of measurement time.
func (s *Scheduler) Progress(now time.Time) (done, total float64) {
	for _, d := range s.devices {
		all := max(0, seconds(now)-d.origin)
		total += all
		if !math.IsInf(d.learned.Asked, -1) {
			done += max(0, all-s.owed(d))
		}
	}
	return done, total
}

// Origin returns where the longest history starts, or the zero time without devices.
func (s *Scheduler) Origin() time.Time {
	origin := policy.Never
	for _, d := range s.devices {
		if origin == policy.Never || d.origin < origin {
			origin = d.origin
		}
	}
	return instant(origin)
}

// Delay returns the platform's learned publishing delay, or zero.
func (s *Scheduler) Delay() time.Duration {
	return duration(s.platform.Delay())
}

// Shortfall says why the budget cannot meet max_lag, and is empty if it can.
// A device whose priority changes with the time counts at its most demanding.
func (s *Scheduler) Shortfall() string {
	if s.budget.spacing == 0 {
		return ""
	}
	var rate float64
	for _, d := range s.devices {
		rate += 1 / s.tightestLag(*d)
	}
	rate /= float64(max(1, min(s.batch, len(s.devices))))
	if rate*s.budget.spacing <= 1+1e-9 {
		return ""
	}
	enough := s.settings.Budget
	enough.Requests = int(math.Ceil(rate * enough.Per.Seconds() / (1 - 1.0/burstShare)))
	return fmt.Sprintf("a budget of %s cannot meet max_lag for %d devices: raise it to %s, or raise max_lag",
		s.settings.Budget, len(s.devices), enough)
}

// tightestLag is the longest that a device may wait at its highest priority.
func (s *Scheduler) tightestLag(d device) float64 {
	lag := func() float64 {
		if limit := s.maxLag(&d); !math.IsInf(limit, 1) {
			return limit
		}
		return max(2*d.period, s.settings.Interval.Std().Seconds())
	}
	tightest := lag()
	for i, rule := range s.priorities.rules {
		if d.rules&(1<<i) == 0 {
			continue
		}
		if !rule.Timed() {
			break
		}
		d.priority = rule.Priority
		tightest = min(tightest, lag())
	}
	return tightest
}
