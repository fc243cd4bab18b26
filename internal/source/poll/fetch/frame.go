package fetch

import (
	"context"
	"math/bits"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/source/decode"
	"github.com/syncline/syncline/internal/source/poll/grid"
)

// A span is a range of times, with both ends.
type span struct{ from, to time.Time }

func (s span) length() time.Duration { return s.to.Sub(s.from) }

func (s span) holds(t time.Time) bool { return !t.Before(s.from) && !t.After(s.to) }

func (s span) equal(other span) bool { return s.from.Equal(other.from) && s.to.Equal(other.to) }

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// A frame is the window of one request, around the part of a query that it is for.
type frame struct {
	part, window span
	// open is set if the window ends at the present.
	open bool
}

// A fit says how closely frames fit their parts. Each is tried where the one
// before would make even the least request too long or too full.
type fit int

const (
	// padded frames start on the device's grid, and have margins whose rows are dropped.
	padded fit = iota
	// aligned frames have both ends on the grid, and no margins.
	aligned
	// exact frames are only rounded to what the request can say.
	exact
)

// A framer makes the frames of one query.
type framer struct {
	grid  grid.Grid
	scale scale
	fit   fit
	live  bool
	// earliest, if set, is a time before which the platform refuses to start.
	earliest time.Time
	now      time.Time
}

// cell returns the shortest part that is worth a frame of the present fit.
func (f *framer) cell() time.Duration {
	if f.fit == exact {
		return f.scale.step
	}
	return max(f.grid.Period, f.scale.step)
}

// frame returns the frame for a part. Without margins, the part grows to fill it.
func (f *framer) frame(part span) frame {
	window := part
	switch {
	case f.fit == padded:
		window = span{f.grid.Start(part.from, f.live), part.to.Add(f.grid.Margin())}
	case f.fit == aligned && f.grid.Period > f.scale.step:
		window = span{f.grid.Floor(part.from), f.grid.Ceil(part.to)}
	}
	window.from = later(window.from, earlier(f.earliest, part.from))
	window = f.round(window)
	if f.fit != padded {
		part = window
		window.to = f.past(window.to)
	}
	return frame{part, window, window.to.Equal(f.now)}
}

// round widens a window to what a request can say, but not beyond the present.
func (f *framer) round(window span) span {
	from := f.scale.floor(window.from)
	return span{from, earlier(later(f.scale.ceil(window.to), f.scale.next(from)), f.now)}
}

// past returns an end that takes in t even on a platform that leaves out the end itself.
func (f *framer) past(t time.Time) time.Time {
	if f.scale.isCoarse() {
		return t
	}
	return earlier(t.Add(f.scale.step), f.now)
}

// first returns the frame for as much of left, from its start, as a request of
// the longest length can ask for. That is at least one step of the scale.
func (f *framer) first(left span, longest time.Duration) frame {
	for ; ; f.fit++ {
		upTo := func(ms int64) frame {
			return f.frame(span{left.from, left.from.Add(time.Duration(ms) * time.Millisecond)})
		}
		if all := f.frame(left); f.fits(all, longest) {
			return all
		}
		// The milliseconds of a month do not fit the int of a 32-bit machine, which rules out sort.Search.
		var most int64
		for step := int64(1) << bits.Len64(uint64(left.length().Milliseconds())); step > 0; step /= 2 {
			if most+step < left.length().Milliseconds() && f.fits(upTo(most+step), longest) {
				most += step
			}
		}
		found := upTo(max(most, 1))
		if f.fit == exact || most > 0 && (f.fit == aligned || found.part.length() >= longest/2) {
			return found
		}
	}
}

func (f *framer) fits(one frame, longest time.Duration) bool {
	length := f.scale.ceil(one.window.to).Sub(one.window.from)
	if f.scale.step == day {
		length = length.Round(day) // A day of 25 hours is still one date.
	}
	if f.fit == aligned && !f.scale.isCoarse() && one.part.length() == longest && longest <= f.grid.Period {
		return true // The window is one bucket, which trimmed gives up its last step to fit.
	}
	return length <= longest
}

// trimmed returns a frame whose window does not go past the longest length by its last step.
func (f *framer) trimmed(one frame, longest time.Duration) frame {
	if f.fit != padded && one.window.length() > longest {
		one.window.to = one.part.to
	}
	return one
}

// slack is how far from the edge of a part its outermost row may be, if no
// reading is missing between them. Margins hold a row beyond the edge.
func (f *framer) slack() time.Duration {
	if f.fit == padded {
		return 0
	}
	return f.grid.Period
}

// learnGrid takes the grid from a device's first rows. It reports whether they
// are so far apart that the frame's margins were too narrow for them.
func (f *framer) learnGrid(ctx context.Context, got *reply, asked frame) (tooNarrow bool) {
	const longest = 31 * day
	if f.grid.Learned || f.grid.Period == 0 {
		return false
	}
	times := timesOfFirstSeries(ctx, got)
	if len(times) < 2 {
		return false
	}
	first, last, assumed := time.UnixMicro(times[0]).UTC(), time.UnixMicro(times[len(times)-1]).UTC(), f.grid.Period
	gaps := times[:len(times)-1]
	for i := range gaps {
		gaps[i] = min(times[i+1]-times[i], longest.Microseconds())
	}
	slices.Sort(gaps)
	period := (time.Duration(gaps[(len(gaps)-1)/2]) * time.Microsecond).Round(time.Millisecond)
	f.grid = grid.Grid{Anchor: last, Period: max(period, time.Millisecond), Learned: true}
	cutAtStart := asked.part.holds(first) && first.Sub(asked.window.from) < period
	cutAtEnd := asked.part.holds(last) && !asked.open && asked.window.to.Sub(last) < period
	return f.fit == padded && period > assumed && (cutAtStart || cutAtEnd)
}

// timesOfFirstSeries returns the distinct times of the first row's device and
// key, in Unix microseconds and in order.
func timesOfFirstSeries(ctx context.Context, got *reply) (times []int64) {
	var device, key string
	// Only ctx can make this fail, and that ends the query.
	_ = got.Each(ctx, func(rows decode.Batch) {
		for _, row := range rows.Readings {
			if times == nil {
				device, key = row.Device, row.Key
			}
			if row.Device == device && row.Key == key {
				times = append(times, row.Time.UnixMicro())
			}
		}
	})
	slices.Sort(times)
	return slices.Compact(times)
}

// withoutCutEdges drops the rows at a window's edges that lie outside its part.
// They may be sums of a part of their bucket, and another request has them whole.
// An edge that the platform has answered well beyond has cut nothing.
func (r *run) withoutCutEdges(got *reply, asked frame) *reply {
	f, ends := r.framer, r.ends
	margin, window := f.grid.Margin(), asked.window
	bare := f.fit != padded && f.scale.isCoarse()
	cutsStart := ends.from && !bare && got.extent.from.After(window.from.Add(-margin))
	cutsEnd := ends.to && !bare && !asked.open && got.extent.to.Before(window.to.Add(margin))
	// Where parts meet without margins, the row between them is whole in the one that it starts.
	startsOwn := f.fit != padded && ends.to && !asked.open && got.extent.to.Equal(asked.part.to) &&
		(got.extent.from.Equal(window.from) || r.traits.get().IncludesStart)
	got.unwanted = append(got.unwanted, func(row reading.Reading) bool {
		t := row.Time
		return cutsStart && t.Before(asked.part.from) && t.Before(window.from.Add(2*f.grid.Period+time.Second)) ||
			cutsEnd && t.After(asked.part.to) && t.After(window.to.Add(-margin)) ||
			startsOwn && t.Equal(asked.part.to)
	})
	return got
}
