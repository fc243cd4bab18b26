package policy

import (
	"math"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

const (
	// silentAfter is how many usual steps without a reading make a silence.
	silentAfter = 3.5
	ageBands    = 10
	hour        = 3600.0
)

// silence learns how a device's silences end: how likely that is at each age
// and hour of the day, and whether the device comes back on its old phase.
//
// Without evidence, a silence is as likely as not to last as long again. The
// bands of age and the hours each learn a factor on that rate.
type silence struct {
	byAge  [ageBands]ratio // each band is twice as long as the one before
	byHour [24]ratio
	phase  ratio
}

func ageBand(age, cadence float64) int {
	return min(max(0, math.Ilogb(age/(silentAfter*cadence))), ageBands-1)
}

func hourOfDay(t float64) int {
	return (int(math.Mod(math.Floor(t/hour), 24)) + 24) % 24
}

// learn takes a step from one reading to the next, and ignores a short one.
func (s *silence) learn(from, to, period, slack, cadence float64) {
	const longest = 30 * 24 * hour
	start := from + silentAfter*cadence
	if to <= start {
		return
	}
	s.each((*ratio).fade)
	for t := max(start, to-longest); t < to; {
		age := t - from
		end := min(to, nextStep(0, hour, t), t+age/4)
		band, hourly := &s.byAge[ageBand(age, cadence)], &s.byHour[hourOfDay(t)]
		expected := math.Log((end - from) / age)
		band.expected += float32(expected * hourly.factor())
		hourly.expected += float32(expected * band.factor())
		t = max(end, t+Tick)
	}
	s.byAge[ageBand(to-from, cadence)].seen++
	// A reading on the hour ends the hour before as much as it begins its own.
	s.byHour[hourOfDay(to-period/2)].seen++
	s.phase.count(math.Abs(math.Remainder(to-from, period)) < max(slack, period/20), 1)
}

// chance returns how likely a silence that began at from and lasts until start
// is to be over by end.
func (s *silence) chance(from, start, end, cadence float64) float64 {
	middle := (start + end) / 2
	factor := s.byAge[ageBand(middle-from, cadence)].factor() * s.byHour[hourOfDay(middle)].factor()
	return 1 - math.Pow((start-from)/(end-from), factor)
}

// onPhase is the share of silences that end on the old phase.
func (s *silence) onPhase() float64 {
	return s.phase.share(0.8)
}

func (s *silence) each(visit func(*ratio)) {
	for i := range s.byAge {
		visit(&s.byAge[i])
	}
	for i := range s.byHour {
		visit(&s.byHour[i])
	}
	visit(&s.phase)
}

func (s *silence) fields(c *statecodec.Codec) {
	learned := s.phase.expected > 0
	c.Bool(&learned)
	if learned {
		s.each(func(t *ratio) { t.fields(c) })
	}
}
