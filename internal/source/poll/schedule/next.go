package schedule

import (
	"math"
	"time"

	"github.com/syncline/syncline/internal/source/poll/policy"
)

// Next returns a query that is due, or nil. Until Commit or Fail its devices
// get no other query, except that a live one never waits for history. Call it
// only when the query can be made at once.
func (s *Scheduler) Next(at time.Time) *Query {
	now := seconds(at)
	if !s.tick(now) || s.budget.readyAt() > now {
		return nil
	}
	lane := Live
	first := s.dueLive(now)
	if s.historyGoesNext(now, first != nil) {
		lane, first = History, s.history.dueBy(now)
	}
	if first == nil {
		return nil
	}
	s.budget.spend(now)
	q := &Query{Lane: lane, Why: s.why(first.device, lane), Failures: first.failures, at: now}
	q.window = s.windowOf(first.device, lane, now)
	s.enlist(q, first.device)
	s.gather(q)
	q.From, q.To = instant(q.window.from), instant(q.window.to)
	q.Resumes = lane == Live
	for _, d := range q.members {
		if own := d.grid(); own.Period > q.Grid.Period {
			q.Grid = own
		}
		owes := len(d.backlog) > 0 && d.backlog[len(d.backlog)-1].to > q.window.from
		q.Resumes = q.Resumes && q.window.from <= d.learned.Asked && !owes
	}
	return q
}

// Wake returns when Next should be called again, or false if no query waits.
// Add, Commit, Fail and the commands can all make it earlier.
func (s *Scheduler) Wake() (time.Time, bool) {
	due := math.Inf(1)
	lanes := s.live[:]
	if !s.historyPaused {
		lanes = append(lanes, s.history)
	}
	for _, q := range lanes {
		if p := q.dueBy(due); p != nil {
			due = p.due
		}
	}
	switch {
	case math.IsInf(due, 1):
		return time.Time{}, false
	case s.clockUnset():
		return instant(s.clock + 1), true
	}
	return instant(min(max(due, s.budget.readyAt()), s.priorities.until)), true
}

// dueLive chooses among the due devices by how long each has waited, weighted
// by its priority. So a higher priority goes first, and is served more often
// while requests are short, but every wait ends.
func (s *Scheduler) dueLive(now float64) (chosen *place) {
	best := 0.0
	for i := range s.live {
		if p := s.live[i].dueBy(now); p != nil {
			weight := math.Pow(p.device.priority.Urgency(), 2)
			headStart := min(max(p.due-p.device.learned.Asked, policy.Tick), s.period) / 4
			if claim := (now - p.due + headStart) * weight; claim > best {
				chosen, best = p, claim
			}
		}
	}
	return chosen
}

// historyGoesNext lets history wait for live queries. If those leave it no room
// for long, it gets an occasional turn all the same, or it would be lost.
func (s *Scheduler) historyGoesNext(now float64, liveIsDue bool) bool {
	const patience, oneIn = 600, 10
	switch {
	case s.historyPaused:
		return false
	case s.history.dueBy(now) == nil:
		// A device leaves the history lane for as long as its live query takes.
		if s.livesInFlight == 0 {
			s.historyWaitsSince = math.Inf(1)
		}
		return false
	case !liveIsDue:
		s.historyWaitsSince = math.Inf(1)
		return true
	}
	s.historyWaitsSince = min(s.historyWaitsSince, now)
	s.livesInARow = (s.livesInARow + 1) % oneIn
	return s.livesInARow == 0 && now-s.historyWaitsSince > patience
}

func (s *Scheduler) windowOf(d *device, lane Lane, now float64) span {
	if lane == Live {
		return s.liveWindow(d, now)
	}
	return s.historyWindow(d)
}

func (s *Scheduler) enlist(q *Query, d *device) {
	d.history.leave()
	if q.Lane == Live || s.once {
		d.live.leave()
	}
	d.place(q.Lane).inFlight = true
	if q.Lane == Live {
		d.forced = false
		s.livesInFlight++
	} else {
		d.historyWaitsSince = math.Inf(1)
	}
	q.members, q.Devices = append(q.members, d), append(q.Devices, d.name)
}

// gather fills a request up with other due devices that want a similar window.
// After failures a device goes alone, so that it cannot fail the others.
func (s *Scheduler) gather(q *Query) {
	const alone, tries = 2, 4
	if q.Failures >= alone {
		return
	}
	var passed []*place
	var homes []*queue
	for len(q.members) < s.batch && len(passed) < tries*s.batch {
		p := s.history.dueBy(q.at)
		if q.Lane == Live {
			p = s.dueLive(q.at)
		}
		if p == nil {
			break
		}
		if joint, ok := s.join(q, p.device); ok && p.failures < alone {
			q.window = joint
			s.enlist(q, p.device)
			continue
		}
		passed, homes = append(passed, p), append(homes, p.queue)
		p.leave()
	}
	for i, p := range passed {
		homes[i].join(p, p.due)
	}
}

// join returns the window that serves a query and one more device, unless that
// would download many rows that are not wanted.
func (s *Scheduler) join(q *Query, d *device) (span, bool) {
	const fewReadings, widening = 24, 4
	own := s.windowOf(d, q.Lane, q.at)
	joint := span{min(own.from, q.window.from), max(own.to, q.window.to)}
	if q.Lane == Live {
		shorter := min(own.length(), s.liveWindow(q.members[0], q.at).length())
		return joint, s.bounds == NoBounds || joint.length() <= max(widening*shorter, fewReadings*d.spacing())
	}
	longest := min(s.longest(d, History), s.longest(q.members[0], History))
	joint.to = onTick(min(joint.to, joint.from+longest))
	return joint, max(own.from, q.members[0].backlog[0].from)-joint.from <= longest/widening
}
