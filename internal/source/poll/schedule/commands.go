package schedule

import (
	"maps"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll/policy"
)

// SetOverrides replaces the overrides of priority. The first that matches wins.
func (s *Scheduler) SetOverrides(now time.Time, overrides []Override) {
	if slices.Equal(overrides, s.priorities.overrides) {
		return
	}
	s.priorities.overrides = slices.Clone(overrides)
	s.reprioritize(seconds(now))
}

// SetBudgetShare limits the scheduler to a share, above 0 and at most 1, of the
// source's budget, for when other nodes poll the rest of its devices.
func (s *Scheduler) SetBudgetShare(share float64) {
	s.budget.allow(s.settings.Budget, share)
}

// PauseHistory keeps history queries from starting, while the room that is left
// for queries is to stay free for live ones.
func (s *Scheduler) PauseHistory(paused bool) { s.historyPaused = paused }

// BudgetReady returns when the budget next allows a request.
func (s *Scheduler) BudgetReady() time.Time { return instant(s.budget.readyAt()) }

// Reserve pays for a further request of a query, and returns when it may be made.
func (s *Scheduler) Reserve(now time.Time) time.Time {
	at := max(seconds(now), s.budget.readyAt())
	s.budget.spend(at)
	return instant(at)
}

// PollNow makes the live query of the named devices due.
func (s *Scheduler) PollNow(now time.Time, devices []string) {
	for _, name := range devices {
		if d := s.devices[name]; d != nil {
			d.forced, d.live.notBefore = true, policy.Never
			s.plan(d, seconds(now))
		}
	}
}

// RetryNow ends a device's wait after a failure in one lane.
func (s *Scheduler) RetryNow(now time.Time, name string, lane Lane) {
	if d := s.devices[name]; d != nil {
		d.live.notBefore, d.history.notBefore = policy.Never, policy.Never
		d.forced = d.forced || lane == Live
		s.plan(d, seconds(now))
	}
}

// Refetch has the history lane fetch a range of the named devices again, and
// returns the states that remember it. A device with a query in flight may yet
// be rolled back, so it is named in busy, and gets no further query until Refetch
// has been called for it again.
func (s *Scheduler) Refetch(now time.Time, devices []string, from, to time.Time) (states []State, busy []string) {
	for _, name := range devices {
		switch d := s.devices[name]; {
		case d == nil:
		case d.busy():
			d.awaitsRefetch, busy = true, append(busy, name)
			d.live.leave()
			d.history.leave()
		default:
			d.awaitsRefetch = false
			d.backlog = d.backlog.with(
				span{seconds(from), max(min(seconds(to), seconds(now)), seconds(from)+policy.Tick)}, 0,
			)
			s.plan(d, seconds(now))
			states = append(states, d.stored(true))
		}
	}
	return states, busy
}

// Matching returns the names of the devices that match any pattern, in order.
// The one device of a source without a list serves all, so it always matches.
func (s *Scheduler) Matching(patterns ...config.Pattern) []string {
	if s.devices[""] != nil {
		return []string{""}
	}
	names := map[string]bool{}
	for _, pattern := range patterns {
		if !pattern.IsName() {
			for name := range s.devices {
				if !names[name] && pattern.Matches(name) {
					names[name] = true
				}
			}
		} else if s.devices[string(pattern)] != nil {
			names[string(pattern)] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}
