package schedule

import (
	"math"
	"time"

	"github.com/syncline/syncline/internal/source/poll/policy"
)

const (
	day = 24 * 3600.0
	// A window starts at a day, and grows or shrinks to hold about windowRows.
	firstStride, longestStride = day, 30 * day
	windowRows                 = 5000
)

// longest returns the longest window to ask for. Failures in a row shorten it,
// in case its length is what the platform refuses.
func (s *Scheduler) longest(d *device, lane Lane) float64 {
	const shortest = 6 // halvings
	if s.bounds != FromAndTo {
		return math.Inf(1)
	}
	length := float64(d.stride)
	if s.window > 0 {
		length = s.usable(d, s.window)
	}
	switch {
	case lane == Live && s.served > 0:
		length = min(length, s.usable(d, s.served))
	case lane == History && s.rounding > 0:
		// A query of many requests loses less to the rounding of its two ends.
		length = max(length, float64(d.stride))
	}
	return max(1, math.Ldexp(length, -min(max(0, d.place(lane).failures-1), shortest)))
}

// usable returns the longest window whose request, with its margins, is no longer than limit.
func (s *Scheduler) usable(d *device, limit float64) float64 {
	return max(limit-d.grid().Overhead().Seconds()-s.rounding, limit/2)
}

// SetRanges says what is known of the platform: the longest window that it serves, or zero
// for any, and the longest in which an answer without new readings can be believed.
func (s *Scheduler) SetRanges(served, trusted time.Duration) {
	s.served, s.trusted = served.Seconds(), trusted.Seconds()
}

// resume returns where a device's readings continue, less the overlap.
func (s *Scheduler) resume(d *device, now float64) float64 {
	const active = 3 // periods
	since := d.learned.Asked - active*max(d.spacing(), d.learned.Cadence)
	if s.once {
		since = now - s.lookback
	}
	cursor := d.members.cursor(since, d.cursor)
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
	// A platform might cut a long silence short, and with it the reading that ends it.
	if believed := now - s.usable(d, s.trusted); d.learned.Asked-d.grid().Overhead().Seconds() >= believed && !s.once {
		from = max(from, believed)
	}
	if d.live.failures == 0 {
		if s.rereads && d.cursor != policy.Never {
			const readings = 24
			recent := max(d.origin, d.cursor-min(readings*d.spacing(), s.lookback))
			from = min(from, recent)
			if !silent {
				from = max(from, earliest)
			}
		}
		s.eachLook(d, now, func(look span, alone bool) {
			if look.from >= earliest && (!alone || s.bounds == FromOnly) {
				from = min(from, look.from)
			}
		})
	}
	if s.bounds == FromOnly && len(d.backlog) > 0 {
		from = min(from, d.backlog[0].from)
	}
	return span{onTick(from), now}
}

// historyWindow is the oldest part of the backlog. If that keeps failing, every
// other try is at the newest part, so that a range which the platform refuses
// does not hold up the rest.
func (s *Scheduler) historyWindow(d *device) span {
	const stuck = 3
	longest := s.longest(d, History)
	if failures := d.history.failures; failures >= stuck && failures%2 == 1 {
		last := d.backlog[len(d.backlog)-1]
		return span{onTick(max(last.from, last.to-longest)), last.to}
	}
	first := d.backlog[0]
	return span{first.from, onTick(min(first.to, first.from+longest))}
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
