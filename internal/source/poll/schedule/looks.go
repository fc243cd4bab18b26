package schedule

import (
	"math"

	"github.com/syncline/syncline/internal/source/poll/policy"
)

// sweeps read recent history again, gap or no gap, for the late readings and
// corrections that nothing hints at. Each reads every reading once it has
// reached an age, and is made at an interval; both are shares of lookback.
var sweeps = [...]struct{ age, every float64 }{{1. / 8, 1. / 8}, {1, 1. / 2}}

// download tracks how many rows a source downloads for each new reading.
type download struct{ rows, readings float64 }

func (d *download) add(rows, readings float64, devices int) {
	d.rows, d.readings = d.rows+rows, d.readings+readings
	if memory := max(1000, 100*float64(devices)); d.readings > memory {
		d.rows, d.readings = d.rows*memory/d.readings, memory
	}
}

// rowsPerRequest is how many rows cost as much as a request. Rows get dearer as
// the download nears 20 a reading, which holds it below that.
func (d *download) rowsPerRequest() float64 {
	const usual, usualPerReading, prior = 100, 15, 100
	perReading := (d.rows + prior*usualPerReading) / (d.readings + prior)
	return usual * math.Exp2(min(max(usualPerReading-perReading, -5), 2))
}

// eachLook calls visit with each stretch that is due for a second look, and
// says whether a request of its own is cheaper than a wider live window.
func (s *Scheduler) eachLook(d *device, now float64, visit func(look span, alone bool)) {
	for i := range sweeps {
		if s.sweepDue(d, i, now) {
			visit(s.sweep(d, i, now), false)
		}
	}
	for _, one := range d.gaps.open {
		if due, alone := s.gapDue(d, one, now); due {
			visit(one.span, alone)
		}
	}
}

func (s *Scheduler) sweep(d *device, i int, now float64) span {
	return span{onTick(max(d.origin, d.swept[i]-sweeps[i].age*s.lookback)), now}
}

func (s *Scheduler) sweepDue(d *device, i int, now float64) bool {
	return now-d.swept[i] >= sweeps[i].every*s.lookback
}

// gapDue weighs a look in requests. Only adaptive spends requests on looks that
// a live query could make: the other policies say exactly when they ask.
func (s *Scheduler) gapDue(d *device, one gap, now float64) (due, alone bool) {
	requests := (d.cursor - one.to) / s.requestsWorth(d)
	alone = s.adaptive && requests > 1
	if alone {
		requests = 1
	}
	return d.gaps.due(one, now, d.spacing(), s.lookback, policy.Price(d.priority.Urgency())*max(0, requests)), alone
}

// requestsWorth is the length of history whose rows cost as much as a request.
func (s *Scheduler) requestsWorth(d *device) float64 {
	return s.download.rowsPerRequest() * d.spacing() / float64(max(1, len(d.members.all)))
}

// settleLooks marks the looks that a live query has made, and leaves the others
// that are due to the history lane. While that lane is behind they stay due
// instead, or they would keep it from ever reaching its newest work.
func (s *Scheduler) settleLooks(d *device, q *Query, behind bool) {
	if !behind {
		s.eachLook(d, q.at, func(look span, _ bool) { s.postpone(d, look, q.window) })
	}
	for i := range sweeps {
		if s.sweepDue(d, i, q.at) && (!behind || q.window.covers(s.sweep(d, i, q.at))) {
			d.swept[i] = q.at
			s.lookPastCursor(d, q.window)
			s.retryMissing(d)
		}
	}
	d.gaps.look(q.at, d.spacing(), s.lookback, func(one gap) bool {
		due, _ := s.gapDue(d, one, q.at)
		return q.window.covers(one.span) || !behind && (due || d.backlog.cover(one.span))
	})
}

// postpone adds to the backlog what a window has left out at a stretch's start.
func (s *Scheduler) postpone(d *device, stretch, window span) {
	stretch = span{max(stretch.from, d.origin), min(stretch.to, window.from)}
	d.backlog = d.backlog.with(stretch, min(s.requestsWorth(d), s.longest(d, History)))
}

// lookPastCursor asks for the window after the cursor when a live window no
// longer reaches back to it: that is where a device's stored readings resume.
func (s *Scheduler) lookPastCursor(d *device, window span) {
	if from := s.resume(d, window.to); d.cursor != policy.Never {
		s.postpone(d, span{from, from + s.longest(d, History)}, window)
	}
}
