package decode

import (
	"slices"
	"time"

	"github.com/syncline/syncline/internal/reading"
)

// repeatedTime marks a reading whose local time occurs twice, because daylight
// saving ended. The reading holds the earlier instant.
type repeatedTime struct {
	index int
	later time.Time
}

// series is one device's readings of one key, around one change of the clocks.
type series struct {
	device, key string
	year        int
}

type seriesRows struct {
	repeated       []repeatedTime
	first, last    time.Time
	rowsPerInstant int // the most that an unambiguous time has
	counts         map[time.Time]int
}

// placeRepeatedTimes moves readings to the later instant where the response
// shows that they belong there.
func placeRepeatedTimes(readings []reading.Reading, repeated []repeatedTime, from time.Time) {
	if len(repeated) == 0 {
		return
	}
	all := map[series]*seriesRows{}
	for i, r := range readings {
		name := series{r.Device, r.Key, r.Time.Year()}
		s := all[name]
		if s == nil {
			s = &seriesRows{first: r.Time, counts: map[time.Time]int{}}
			all[name] = s
		}
		if s.last = r.Time; len(repeated) > 0 && repeated[0].index == i {
			s.repeated, repeated = append(s.repeated, repeated[0]), repeated[1:]
		} else {
			s.counts[r.Time]++
			s.rowsPerInstant = max(s.rowsPerInstant, s.counts[r.Time])
		}
	}
	newestFirst := 0
	for _, s := range all {
		newestFirst += s.first.Compare(s.last)
	}
	for _, s := range all {
		if newestFirst > 0 && s.rowsPerInstant > 0 {
			slices.Reverse(s.repeated)
		}
		s.place(readings, from)
	}
}

// place takes the rows oldest first. The second pass through the hour shows in
// a clock that steps back, or in a time with more rows than its neighbours
// have. Without either sign, it shows in rows from before the query's start.
func (s *seriesRows) place(readings []reading.Reading, from time.Time) {
	var previous time.Time
	steppedBack, moved := false, false
	for _, row := range s.repeated {
		r := &readings[row.index]
		steppedBack, previous = steppedBack || s.rowsPerInstant > 0 && r.Time.Before(previous), r.Time
		if s.counts[r.Time]++; steppedBack || s.rowsPerInstant > 0 && s.counts[r.Time] > s.rowsPerInstant {
			r.Time, moved = row.later, true
		}
	}
	// A series that starts before the hour shows its first pass as well.
	if moved || len(s.repeated) == 0 || earliest(s.first, s.last).Before(readings[s.repeated[0].index].Time) && s.rowsPerInstant > 0 {
		return
	}
	passed := false
	for _, row := range s.repeated {
		r := &readings[row.index]
		hasCome := row.later.Before(time.Now())
		passed = passed || hasCome && r.Time.Before(from) && !row.later.Before(from)
		// A platform's latest readings are taken for as recent as they can be, so
		// that they never replace those of an hour before.
		if passed || hasCome && from.IsZero() {
			r.Time = row.later
		}
	}
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
