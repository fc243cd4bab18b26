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
	if halves, _ := p.intervals.around(typical/2, 0); halves > p.intervals.n/8 {
		typical /= 2 // Most readings are being lost.
	}
	if p.changed(typical) {
		typical = p.intervals.at(0)
	}
	if pause := p.pauseBetweenGroups(typical); pause > 0 {
		typical = pause
	}
	_, mean := p.intervals.around(typical, 0)
	p.value = float32(max(mean, Tick))
}

// changed reports whether the latest intervals agree for longer than chance
// explains. That takes three readings, or more if losses could explain them.
func (p *period) changed(typical float64) bool {
	const rarest, everyOtherLost, chance = 0.1, 0.3, 0.002
	latest, run := p.intervals.at(0), p.intervals.run()
	before, _ := p.intervals.around(latest, run)
	share := max(rarest, float64(before)/float64(p.intervals.n-run+1))
	if near(latest, 2*typical) {
		share = max(share, everyOtherLost)
	}
	return math.Pow(share, float64(run)) < chance
}

// pauseBetweenGroups recognises a device that stamps the rows of one measurement
// moments apart, and returns the time between its measurements; else zero.
func (p *period) pauseBetweenGroups(typical float64) float64 {
	const moment, pause, enough = 5, 30, 3 // in seconds; in typical intervals; pauses
	if typical > moment {
		return 0
	}
	var pauses series
	for i := range p.intervals.n {
		if p.intervals.at(i) > pause*typical {
			pauses.push(p.intervals.at(i))
		}
	}
	if pauses.n < enough {
		return 0
	}
	return pauses.quantile(0.5, remembered)
}

func (p *period) fields(c *statecodec.Codec) {
	p.intervals.fields(c)
	c.Float(&p.value)
}
