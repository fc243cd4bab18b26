package policy

import (
	"math"

	"github.com/syncline/syncline/internal/poll/statecodec"
)

// period learns how often a device measures, from the intervals between its
// readings.
type period struct {
	intervals series
	value     float32
}

// learn takes ascending times that follow the reading at previous.
func (p *period) learn(previous float64, times []float64) {
	for _, t := range times[max(0, len(times)-remembered-1):] {
		if previous != Never {
			p.intervals.push(t - previous)
		}
		previous = t
	}
	if p.intervals.n == 0 {
		return
	}
	// Lost readings only ever lengthen an interval, so the period lies below
	// the median. The mean around it cancels jitter and so shows the drift.
	typical := p.intervals.quantile(0.4, remembered)
	if p.changed() {
		typical = p.intervals.at(0)
	}
	_, mean := p.intervals.around(typical, 0)
	p.value = float32(max(mean, Tick))
}

// changed reports whether the latest intervals agree for longer than chance
// explains. That takes three readings, or more of an interval that lost
// readings have often produced before.
func (p *period) changed() bool {
	const rarest, chance = 0.1, 0.002
	run := p.intervals.run()
	before, _ := p.intervals.around(p.intervals.at(0), run)
	share := max(rarest, float64(before)/float64(p.intervals.n-run+1))
	return math.Pow(share, float64(run)) < chance
}

func (p *period) fields(c *statecodec.Codec) {
	p.intervals.fields(c)
	c.Float(&p.value)
}
