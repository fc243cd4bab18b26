package repair

import (
	"slices"
	"time"
)

// A Span is the times from From to To, both included.
type Span struct{ From, To time.Time }

func (s Span) contains(t time.Time) bool { return !t.Before(s.From) && !t.After(s.To) }

func (s Span) within(outer Span) Span {
	if s.From.Before(outer.From) {
		s.From = outer.From
	}
	if s.To.After(outer.To) {
		s.To = outer.To
	}
	return s
}

// spans are in order and apart.
type spans []Span

func (all spans) with(s Span) spans {
	if s.To.Before(s.From) {
		return all
	}
	first, _ := slices.BinarySearchFunc(all, s.From.Add(-1), func(s Span, t time.Time) int { return s.To.Compare(t) })
	end := first
	for end < len(all) && !all[end].From.After(s.To.Add(1)) {
		end++
	}
	if first < end && all[first].From.Before(s.From) {
		s.From = all[first].From
	}
	if first < end && all[end-1].To.After(s.To) {
		s.To = all[end-1].To
	}
	return slices.Replace(all, first, end, s)
}

func (all spans) contains(t time.Time) bool {
	at, _ := slices.BinarySearchFunc(all, t, func(s Span, t time.Time) int { return s.To.Compare(t) })
	return at < len(all) && all[at].contains(t)
}

// A run is a stretch for which the platform has shown that it still has a device's readings.
type run struct {
	Span
	// first and last are the places of its outer rows.
	first, last int
	// afterGap is set if the platform gave nothing for a long time before it.
	afterGap bool
}

// findRuns takes the ascending times of a device's rows in a window, and that of
// its last row before. Between rows that are further apart than gap nothing is known.
func findRuns(times []time.Time, previous time.Time, window Span, gap time.Duration) (runs []run) {
	for i, t := range times {
		switch {
		case previous.IsZero() || t.Sub(previous) > gap:
			runs = append(runs, run{Span: Span{From: t}, first: i, afterGap: true})
		case i == 0:
			runs = append(runs, run{Span: Span{From: window.From}})
		}
		current := &runs[len(runs)-1]
		current.To, current.last, previous = t, i, t
	}
	if len(runs) > 0 && window.To.Sub(previous) <= gap {
		runs[len(runs)-1].To = window.To
	}
	return runs
}
