package schedule

import (
	"slices"
	"time"

	"github.com/syncline/syncline/internal/source/poll/policy"
)

// Answer takes the reply to a query and returns the new state of its devices,
// which must be stored with the reply's last readings or after them. The
// devices stay in flight until Commit or Fail, and until then their other query,
// if they have one, must not be answered.
func (s *Scheduler) Answer(q *Query, reply Reply) []State {
	states := make([]State, 0, len(q.members))
	q.before = make([]state, len(q.members))
	for i, d := range q.members {
		q.before[i] = d.state
		if s.devices[d.name] == d {
			states = append(states, d.stored(s.answer(d, q, reply)))
		}
	}
	return states
}

// Commit says that what Answer returned is durable, and plans the next queries.
func (s *Scheduler) Commit(q *Query, now time.Time) {
	for _, d := range q.members {
		d.place(q.Lane).failures = 0
		d.caughtUp = d.caughtUp || q.Lane == Live
		s.release(d, q.Lane, seconds(now))
	}
}

// Fail says that a query failed or that its readings could not be stored. Its
// devices are as they were before it, and that lane waits until retryAt.
func (s *Scheduler) Fail(q *Query, retryAt time.Time) {
	for i, d := range q.members {
		if q.before != nil {
			d.state = q.before[i]
		}
		p := d.place(q.Lane)
		p.failures, p.notBefore = p.failures+1, seconds(retryAt)
		d.forced = d.forced || q.Lane == Live
		s.release(d, q.Lane, s.clock)
	}
}

func (s *Scheduler) release(d *device, lane Lane, now float64) {
	d.place(lane).inFlight = false
	if lane == Live {
		s.livesInFlight--
	}
	if s.devices[d.name] == d {
		s.plan(d, now)
	}
}

// answer reports whether more than the time of the last query has changed.
func (s *Scheduler) answer(d *device, q *Query, reply Reply) (essential bool) {
	old := struct {
		cursor, asked, resume float64
		backlog               spans
		missing               *missing
	}{d.cursor, d.learned.Asked, s.resume(d, q.at), d.backlog, d.missing}

	d.backlog = d.backlog.without(q.window)
	s.noteMissing(d, q, reply)
	if q.Lane == Live && s.bounds != NoBounds {
		// Between the cursor and a window that was clipped lies the backfill,
		// or the time for which the node was down.
		if q.window.from > old.asked {
			s.postpone(d, span{max(old.resume, old.asked-s.lookback), q.at}, q.window)
		}
		s.settleLooks(d, q, len(old.backlog) > 0 && d.history.failures == 0 && !s.once)
		if s.once {
			s.lookPastCursor(d, q.window)
		}
	}

	all, paced, rows := s.read(d, q, reply)
	learned := s.unpack(d)
	if q.Lane == Live {
		learned.Observe(&s.platform, q.at, paced)
		if s.bounds == NoBounds {
			d.latestOnly = len(paced) < 3
		}
	} else {
		learned.Recall(paced)
	}
	d.learned = learned.Pack()
	fresh := s.advance(d, q, all)
	if d.backfilled {
		s.download.add(float64(rows), float64(rows)*float64(fresh)/float64(max(1, len(all))), len(s.devices))
	}
	d.resize(q.window, rows, len(q.members))

	switch {
	case s.bounds == NoBounds:
		d.backlog, d.gaps = nil, gaps{}
	case len(d.backlog) > 0:
	case !d.backfilled:
		d.backfilled = true
		d.gaps.forgetBefore(d.cursor - s.lookback)
	case q.Lane == History && d.cursor > old.cursor:
		s.lookPastCursor(d, s.liveWindow(d, q.at))
	}
	return d.cursor != old.cursor || old.asked == policy.Never || !slices.Equal(d.backlog, old.backlog) ||
		d.missing != old.missing
}

// read returns the ascending, distinct times of all of a device's rows, the
// times that its policy follows, and the number of rows.
func (s *Scheduler) read(d *device, q *Query, reply Reply) (all, paced []float64, rows int) {
	// A time in the future says nothing about what has been fetched. Where there
	// is no window to get wrong, it may still show the period of a fast clock.
	latest := q.at
	if s.bounds == NoBounds {
		latest += day
	}
	own, named := reply.Times[d.name]
	if len(q.members) > 1 || named && d.name != "" {
		all = ascending(own, latest)
		return all, all, len(own)
	}
	members := make(map[uint64][]float64, len(reply.Times))
	for name, times := range reply.Times {
		rows += len(times)
		if usable := ascending(times, latest); len(usable) > 0 {
			members[hash(name)], all = usable, append(all, usable...)
		}
	}
	slices.Sort(all)
	paced = d.members.observe(members, occasion{q.at, d.period, s.lookback, !d.backfilled, func(skipped span) {
		s.skip(d, q, skipped)
		d.gaps.add(gap{skipped, q.at, q.at, true}, q.at)
	}})
	return slices.Compact(all), paced, rows
}

// advance moves the cursor past the times, closes the gaps that they fill and
// opens those that they leave. It returns how many lie after the old cursor.
func (s *Scheduler) advance(d *device, q *Query, times []float64) int {
	if d.gaps.fill(times, d.spacing(), q.at) && d.backfilled {
		d.gaps.fills++
	}
	from := max(d.cursor, d.origin)
	first, found := slices.BinarySearch(times, from)
	if found && d.cursor >= d.origin {
		first++
	}
	fresh := times[first:]
	if len(fresh) == 0 {
		return 0
	}
	if d.cursor != policy.Never {
		s.skip(d, q, span{from, fresh[0]})
	}
	d.cursor = fresh[len(fresh)-1]
	d.gaps.addBetween(gap{span: span{from, d.cursor}, found: q.at, looked: q.at}, fresh, gapAfter*d.spacing(), q.at)
	return len(fresh)
}

// skip fetches the part of a silence that a live window did not reach, now
// that the device is back and may have uploaded it.
func (s *Scheduler) skip(d *device, q *Query, silence span) {
	if q.Lane == Live {
		s.postpone(d, silence, q.window)
	}
}

func ascending(times []int64, latest float64) []float64 {
	sorted := make([]float64, 0, len(times))
	for _, t := range times {
		if at := float64(t) / 1000; at <= latest {
			sorted = append(sorted, at)
		}
	}
	slices.Sort(sorted)
	return slices.Compact(sorted)
}
