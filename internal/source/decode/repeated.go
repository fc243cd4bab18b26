package decode

import (
	"slices"
	"time"
)

// repeatedTime marks a reading whose local time occurs twice, because daylight saving ended.
type repeatedTime struct {
	index          int
	earlier, later time.Time
}

// series is one device's readings of one key, around one change of the clocks.
type series struct {
	device, key string
	year        int
}

type seriesRows struct {
	repeated    []repeatedTime
	first, last time.Time
	// plain holds the unambiguous times, in Unix nanoseconds.
	plain []int64
}

// repeatedHours gathers what shows to which pass of its hour each ambiguous reading belongs.
type repeatedHours struct {
	all       map[series]*seriesRows
	ambiguous int
}

// note takes every row of a response in order.
func (h *repeatedHours) note(r *mapped) error {
	if r.rejected != nil {
		return nil
	}
	name := series{r.Device, r.Key, r.Time.Year()}
	s := h.all[name]
	if s == nil {
		s = &seriesRows{first: r.Time}
		h.all[name] = s
	}
	s.last = r.Time
	if !r.isAmbiguous() {
		s.plain = append(s.plain, r.Time.UnixNano())
		return nil
	}
	s.repeated = append(s.repeated, repeatedTime{h.ambiguous, r.Time, r.later})
	h.ambiguous++
	return nil
}

// place returns the readings that belong to the second pass, by their number among the ambiguous ones.
func (h *repeatedHours) place(from time.Time) map[int]bool {
	newestFirst := 0
	for _, s := range h.all {
		newestFirst += s.first.Compare(s.last)
	}
	moved := map[int]bool{}
	for _, s := range h.all {
		if newestFirst > 0 && len(s.plain) > 0 {
			slices.Reverse(s.repeated)
		}
		if len(s.repeated) > 0 {
			s.place(moved, from)
		}
	}
	return moved
}

// count returns how many unambiguous rows there are at each of the ambiguous
// times, and the most that any time has.
func (s *seriesRows) count() (counts map[int64]int, most int) {
	counts = map[int64]int{}
	for _, row := range s.repeated {
		counts[row.earlier.UnixNano()] = 0
	}
	slices.Sort(s.plain)
	run := 0
	for i, at := range s.plain {
		if i > 0 && at != s.plain[i-1] {
			run = 0
		}
		run++
		most = max(most, run)
		if _, wanted := counts[at]; wanted {
			counts[at] = run
		}
	}
	return counts, most
}

// place takes the rows oldest first. The second pass through the hour shows in
// a clock that steps back, or in a time with more rows than its neighbours
// have. Without either sign, it shows in rows from before the query's start.
func (s *seriesRows) place(moved map[int]bool, from time.Time) {
	counts, rowsPerInstant := s.count()
	if rowsPerInstant > 0 {
		var previous time.Time
		steppedBack, before := false, len(moved)
		for _, row := range s.repeated {
			steppedBack, previous = steppedBack || row.earlier.Before(previous), row.earlier
			counts[row.earlier.UnixNano()]++
			if steppedBack || counts[row.earlier.UnixNano()] > rowsPerInstant {
				moved[row.index] = true
			}
		}
		start := s.repeated[0].earlier
		// A series that starts before the hour shows its first pass as well.
		if len(moved) > before || s.first.Before(start) || s.last.Before(start) {
			return
		}
	}
	passed := false
	for _, row := range s.repeated {
		hasCome := row.later.Before(time.Now())
		passed = passed || hasCome && row.earlier.Before(from) && !row.later.Before(from)
		// A platform's latest readings are taken for as recent as they can be, so
		// that they never replace those of an hour before.
		if passed || hasCome && from.IsZero() {
			moved[row.index] = true
		}
	}
}
