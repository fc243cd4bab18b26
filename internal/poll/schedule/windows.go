package schedule

import (
	"math"

	"github.com/syncline/syncline/internal/poll/policy"
)

const (
	day = 24 * 3600.0
	// A window starts at a day, and grows or shrinks to hold about windowRows.
	firstStride, longestStride = day, 30 * day
	windowRows                 = 5000
	// Each new reading earns its source some rows to spend on looks at gaps.
	rowsEarned, mostRowsSaved = 10, 20_000
)

// sweeps read recent history again, gap or no gap, for the late readings and
// corrections that nothing hints at. Each reads every reading once it has
// reached an age, and is made at an interval; both are shares of lookback.
var sweeps = [...]struct{ age, every float64 }{{1. / 8, 1. / 8}, {1, 1. / 2}}

// longest returns the longest window to ask for. Failures in a row shorten it,
// in case its length is what the platform refuses.
func (s *Scheduler) longest(d *device, lane Lane) float64 {
	const shortest = 6 // halvings
	if s.bounds != FromAndTo {
		return math.Inf(1)
	}
	length := s.window
	if length == 0 {
		length = float64(d.stride)
	}
	return max(1, math.Ldexp(length, -min(max(0, d.place(lane).failures-1), shortest)))
}

// resume returns where a device's readings continue, less the overlap.
func (s *Scheduler) resume(d *device, now float64) float64 {
	const active = 3 // periods
	since := d.learned.Asked - active*max(d.spacing(), d.learned.Cadence())
	if s.once {
		since = now - s.lookback
	}
	cursor := d.crowd.cursor(since, d.cursor)
	return min(max(d.origin, cursor-s.overlap.Seconds(d.spacing())), now)
}

// liveWindow runs from the cursor until now. Second looks that are due widen it
// where they fit, which saves them a request of their own.
func (s *Scheduler) liveWindow(d *device, now float64) span {
	from, earliest := s.resume(d, now), now-s.longest(d, Live)
	// However long a silence is, it holds few rows and needs no clipping.
	silent := s.window == 0 && d.live.failures < 2 && d.cursor != policy.Never && d.learned.Asked >= earliest
	if !silent {
		from = max(from, earliest)
	}
	if d.live.failures == 0 && (d.backfilled || s.bounds == FromOnly) {
		s.eachLook(d, now, func(look span) {
			if look.from >= earliest {
				from = min(from, look.from)
			}
		})
	}
	if s.bounds == FromOnly && len(d.backlog) > 0 {
		from = min(from, d.backlog[0].from)
	}
	return span{onTick(from), now}
}

// historyWindow is the oldest part of the backlog.
func (s *Scheduler) historyWindow(d *device) span {
	first := d.backlog[0]
	return span{first.from, onTick(min(first.to, first.from+s.longest(d, History)))}
}

// eachLook calls visit with each stretch that is due for a second look.
func (s *Scheduler) eachLook(d *device, now float64, visit func(span)) {
	for i := range sweeps {
		if s.sweepDue(d, i, now) {
			visit(s.sweep(d, i, now))
		}
	}
	for _, one := range d.gaps.open {
		if s.gapDue(d, one, now) {
			visit(one.span)
		}
	}
}

func (s *Scheduler) sweepDue(d *device, i int, now float64) bool {
	return now-d.swept[i] >= sweeps[i].every*s.lookback
}

func (s *Scheduler) sweep(d *device, i int, now float64) span {
	return span{onTick(max(d.origin, d.swept[i]-sweeps[i].age*s.lookback)), now}
}

// gapDue looks as often as the gap deserves while the source has rows to
// spare, and otherwise no sooner than when the gap's age has doubled.
func (s *Scheduler) gapDue(d *device, one gap, now float64) bool {
	const share = 16
	least := 0.0
	if rows := (now - one.from) / d.spacing() * float64(max(1, len(d.crowd.members))); rows > s.spareRows/share {
		least = 1
	}
	return d.gaps.due(one, now, d.spacing(), s.lookback, least)
}

// settleLooks marks the looks that a live query has made, and leaves those that
// were due but did not fit to the history lane.
func (s *Scheduler) settleLooks(d *device, q *Query) {
	s.eachLook(d, q.at, func(look span) { s.postpone(d, look, q.window) })
	for i := range sweeps {
		if s.sweepDue(d, i, q.at) {
			d.swept[i] = q.at
			s.lookPastCursor(d, q.window)
		}
	}
	d.gaps.look(q.at, d.spacing(), s.lookback, func(one gap) bool {
		return q.window.covers(one.span) || s.gapDue(d, one, q.at)
	})
}

// postpone adds to the backlog what a window has left out at a stretch's start.
func (s *Scheduler) postpone(d *device, stretch, window span) {
	const cheaperThanARequest = 100 // readings
	stretch = span{max(stretch.from, d.origin), min(stretch.to, window.from)}
	d.backlog = d.backlog.with(stretch, min(cheaperThanARequest*d.spacing(), s.longest(d, History)))
}

// lookPastCursor asks for the window after the cursor when a live window no
// longer reaches back to it: that is where a device's stored readings resume.
func (s *Scheduler) lookPastCursor(d *device, window span) {
	if from := s.resume(d, window.to); d.cursor != policy.Never {
		s.postpone(d, span{from, from + s.longest(d, History)}, window)
	}
}

// resize fits the stride to the number of rows that a window held.
func (d *device) resize(window span, rows, devices int) {
	const growth = 8
	wanted, stride := max(windowRows/10, windowRows/float64(devices)), float64(d.stride)
	if window.length() >= stride/2 || float64(rows) > wanted {
		fitting := window.length() * wanted / float64(rows+1)
		d.stride = float32(max(min(fitting, growth*stride, longestStride), stride/growth, 60))
	}
}
