package schedule

import (
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/source/poll/policy"
)

// clockJitter is how far the clock may go back without any consequence.
const clockJitter = 2.0

// clockUnset reports whether queries must wait for the clock: their windows
// would be wrong, and a backfill would start decades early.
func (s *Scheduler) clockUnset() bool {
	return s.clock < seconds(timetext.EarliestClock) && s.bounds != NoBounds
}

// tick takes the time, deals with a clock that was set and with priorities that
// change, and reports whether queries may be made.
//
// A jump forwards needs nothing: it is like a time for which the node was down.
func (s *Scheduler) tick(now float64) bool {
	wasUnset, wentBack := s.clockUnset(), now < s.clock-clockJitter
	s.clock = now
	if s.clockUnset() {
		return false
	}
	if wasUnset || wentBack {
		s.budget.rewind(now)
		s.priorities.update(now)
		for _, d := range s.devices {
			d.live.notBefore, d.history.notBefore = policy.Never, policy.Never
			s.begin(d, now)
			s.plan(d, now)
		}
	}
	if now >= s.priorities.until {
		s.reprioritize(now)
	}
	return true
}

// rewind withdraws what a device believes about times after now. Either clock
// may be the wrong one, so it assumes the worst of both and reads its recent
// history again.
func (s *Scheduler) rewind(d *device, now float64) {
	learned := s.unpack(d)
	learned.Rewind(now)
	d.learned = learned.Pack()
	d.members.rewind(now)
	d.forced = true
	d.cursor = min(d.cursor, now)
	if d.origin > now {
		d.origin = s.since(now)
	}
	d.backlog = d.backlog.without(span{now, -policy.Never})
	d.gaps.open = nil
	for i := range d.swept {
		d.swept[i] = min(d.swept[i], now)
	}
	from := now
	if d.cursor != policy.Never {
		from = d.cursor
	}
	d.backlog = d.backlog.with(span{max(d.origin, from-s.lookback), now}, 0)
}
