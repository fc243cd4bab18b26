package policy

import (
	"math"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

const (
	// calmBands divide the time since the last extra reading. The first is one
	// cadence long, each ends twice as late as the one before, and the last never.
	calmBands = 5
	// longestCalm is where the last band starts.
	longestCalm = 1 << (calmBands - 2)
)

// extras learns about readings that come neither on a tick nor after a step
// that recurs. Their times cannot be predicted, but their rate can: they tend to
// come in spells, so it depends on how long the device has been calm. All
// durations here are in cadences.
type extras struct {
	// unrest is longestCalm after an extra reading, and runs down to zero.
	unrest float32
	// byCalm sets the extra readings of each band against the time spent in it.
	byCalm [calmBands]ratio
	// echoes counts how often the step to an extra reading came again at once,
	// as it does when an alarm burst starts.
	echoes ratio
}

// latest reports whether the newest reading was an extra one.
func (e *extras) latest() bool { return e.unrest == longestCalm }

func (e *extras) calm() float64 { return longestCalm - float64(e.unrest) }

func calmBand(calm float64) int { return min(max(-1, math.Ilogb(calm))+1, calmBands-1) }

// learn takes the time until the next reading, whether that is an extra one, and
// whether its step was like the one before.
func (e *extras) learn(interval float64, extra, echo bool) {
	const fading = 0.997
	if e.latest() {
		e.echoes.fade()
		e.echoes.count(echo, repeats)
	}
	from, to := e.calm(), e.calm()+interval
	for i := range e.byCalm {
		band, end := &e.byCalm[i], to
		if i < calmBands-1 {
			end = max(from, min(to, math.Ldexp(1, i)))
		}
		band.scale(fading)
		band.count(extra && i == calmBand(to), end-from)
		from = end
	}
	e.unrest = float32(max(0, longestCalm-to))
	if extra {
		e.unrest = longestCalm
	}
}

// rate returns how many extra readings to expect in a cadence, when the newest
// reading has the given age. How silences end is learned elsewhere.
func (e *extras) rate(age float64) float64 {
	const prior = 5 // cadences without any
	if age > silentAfter {
		return 0
	}
	band := e.byCalm[calmBand(e.calm()+age)]
	return float64(band.seen / (band.expected + prior))
}

func (e *extras) fields(c *statecodec.Codec) {
	c.Float(&e.unrest)
	for i := range e.byCalm {
		e.byCalm[i].fields(c)
	}
	e.echoes.fields(c)
}
