package schedule

import (
	"math"

	"github.com/syncline/syncline/internal/source/poll/policy"
)

// Reasons that the scheduler gives beside those of the policies.
const (
	firstQuery policy.Reason = "first query"
	catchingUp policy.Reason = "catching up"
	requested  policy.Reason = "requested, or tried again after a failure"
	keepingUp  policy.Reason = "a reply holds only the latest readings"
	serving    policy.Reason = "one request serves many devices"
	backfill   policy.Reason = "backfill"
	lookAgain  policy.Reason = "a second look at older readings"
)

// plan puts a device into the lanes in which it has something to ask.
func (s *Scheduler) plan(d *device, now float64) {
	d.priority = s.priorities.of(d)
	if d.awaitsRefetch || d.live.inFlight || d.history.inFlight && s.once {
		return
	}
	if d.learned.Asked > now+clockJitter && !s.clockUnset() {
		s.rewind(d, now)
	}
	d.live.leave()
	if !s.once || !d.caughtUp {
		next := s.nextLive(d, now)
		d.reason = next.Reason
		s.live[d.priority.Rank()].join(&d.live, next.At)
	}
	switch {
	case d.history.inFlight:
	case len(d.backlog) == 0 || d.learned.Asked == policy.Never || s.bounds == NoBounds:
		d.history.leave()
		d.historyWaitsSince = math.Inf(1)
	case s.bounds == FromOnly:
		// The next live query reaches back over the backlog.
		s.live[d.priority.Rank()].join(&d.live, now)
	default:
		d.historyWaitsSince = min(d.historyWaitsSince, now)
		s.history.join(&d.history, d.historyWaitsSince)
	}
}

func (s *Scheduler) nextLive(d *device, now float64) policy.Plan {
	d.learned.Planned = 0
	switch {
	case d.learned.Asked == policy.Never:
		return policy.Plan{At: now, Reason: firstQuery}
	case s.once:
		return policy.Plan{At: now, Reason: catchingUp}
	case d.forced:
		return policy.Plan{At: now, Reason: requested}
	}
	asked := d.learned.Asked
	ceiling, reason := s.ceiling(d)
	next := s.policy.Next(s.unpack(d), policy.Terms{
		Period:   d.period,
		Urgency:  d.priority.Urgency(),
		MaxLag:   ceiling,
		LateRate: d.gaps.lateRate(asked, d.spacing()),
	})
	if s.adaptive && s.batch > 1 {
		// Devices that are due at about the same time meet on a common beat.
		const beats = 32
		beat := math.Exp2(math.Floor(math.Log2(min(d.learned.Period(d.period), ceiling) / beats)))
		next.At = math.Ceil(next.At/beat) * beat
		if next.At > asked+ceiling {
			next.At -= beat
		}
	}
	if next.At > asked+ceiling+policy.Tick/2 {
		next = policy.Plan{At: asked + ceiling, Reason: reason}
	}
	next.At = max(next.At, asked+policy.Tick)
	// The price is judged by the queries that it alone has timed: those for one
	// device at normal priority.
	if s.adaptive && d.priority.Urgency() == 1 && s.batch == 1 && reason == policy.Ceiling {
		d.learned.Planned, s.platform.Devices = next.At, len(s.devices)
	}
	return next
}

// maxLag returns the promised ceiling on the time between live queries. The
// other policies say for themselves how long to wait, unless max_lag is set.
func (s *Scheduler) maxLag(d *device) float64 {
	// What was learned from a few odd rows must neither flood the platform nor
	// put the device to sleep.
	const shortest, longest = 0.5, day
	period := d.period
	if s.adaptive {
		period = min(max(d.spacing(), min(shortest, period)), max(longest, period))
	}
	if limit := s.settings.MaxLag.For(d.priority); !limit.IsZero() {
		return limit.Seconds(period)
	}
	if s.adaptive {
		return 2 * period
	}
	return math.Inf(1)
}

// ceiling is maxLag, lowered where one device's timing is not the whole story.
func (s *Scheduler) ceiling(d *device) (float64, policy.Reason) {
	const shortest = 0.1
	limit, period := s.maxLag(d), d.spacing()/d.priority.Urgency()
	switch {
	case !s.adaptive:
	case len(d.members.all) > 1 && period/4 < limit:
		return max(period/4, min(limit, shortest)), serving
	case d.latestOnly && period/2 < limit:
		return max(period/2, min(limit, shortest)), keepingUp
	}
	return limit, policy.Ceiling
}

// stagger spreads the devices that are due as they are added, so that a start
// does not send the platform every query at once.
func (s *Scheduler) stagger(d *device, now float64) {
	const apart = 0.02
	if s.once || d.live.queue == nil || d.live.due > now {
		return
	}
	if now > s.staggeredUntil+apart {
		s.staggered = 0
	}
	request := float64(s.staggered / s.batch)
	wait := math.Mod(request*apart, min(d.period, s.maxLag(d)))
	if spread := s.settings.Spread.Std().Seconds(); spread > 0 {
		_, share := math.Modf(request * math.Phi)
		wait = share * spread
	}
	s.staggered, s.staggeredUntil = s.staggered+1, max(s.staggeredUntil, now+wait)
	d.live.queue.join(&d.live, now+wait)
}

func (s *Scheduler) why(d *device, lane Lane) string {
	switch {
	case lane == Live:
		return string(d.reason)
	case d.backfilled:
		return string(lookAgain)
	}
	return string(backfill)
}
