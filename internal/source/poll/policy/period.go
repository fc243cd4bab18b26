package policy

import (
	"cmp"
	"math"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

// leastSlack and mostSlack bound a period's slack, as shares of it.
const leastSlack, mostSlack = 0.02, 0.25

// period learns how often a device measures, from the intervals between its
// readings.
type period struct {
	intervals samples
	value     float32
	// slack is how far from a tick a reading may lie and still belong to it.
	slack float32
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
	typical := p.despiteLosses(p.commonest())
	if p.changed(typical) {
		typical = p.intervals.at(0)
	}
	if pause := p.pauseBetweenGroups(typical); pause > 0 {
		typical = pause
	}
	p.fit(typical)
}

// commonest returns the interval that most others agree with. Lost readings
// lengthen intervals and extra ones shorten them, but neither to one length.
func (p *period) commonest() float64 {
	// The period so far has a head start, so that a spell of either leaves it alone.
	const headStart = 1.5
	commonest := float64(p.value)
	most := headStart * p.support(commonest)
	for i := 0; i < p.intervals.n && most < 2*float64(p.intervals.n); i++ {
		if support := p.support(p.intervals.at(i)); support > most {
			commonest, most = p.intervals.at(i), support
		}
	}
	// Where no length stands out, the period is taken to lie below the median.
	const enoughAlike = 5
	count, _ := p.intervals.around(commonest, 0)
	if count <= 1+p.intervals.n/4 && p.intervals.countAlike(commonest, commonest) < enoughAlike {
		return p.intervals.quantile(0.4, remembered)
	}
	return commonest
}

// support counts the intervals near the given one, and those just like it twice.
func (p *period) support(interval float64) float64 {
	count, _ := p.intervals.around(interval, 0)
	return float64(count + p.intervals.countAlike(interval, interval))
}

// despiteLosses returns the period of a device that loses so many readings that
// its commonest interval is several periods long. The intervals that are no
// multiples of the commonest are then nearly all multiples of a part of it.
func (p *period) despiteLosses(commonest float64) float64 {
	const mostParts, longest, tolerance = 6, 4, 0.15 // longest is in commonest intervals
	_, commonest = p.intervals.around(commonest, 0)
	for parts := 2.0; parts <= mostParts; parts++ {
		part, odd, explained := commonest/parts, 0, 0
		for i := range p.intervals.n {
			ticks, off := ticksIn(p.intervals.at(i), part)
			if math.Mod(ticks, parts) == 0 || ticks > longest*parts {
				continue
			}
			odd++
			// An interval that goes into the commonest several times may be a burst.
			burst := parts > 2 && math.Mod(parts, ticks) == 0
			if math.Abs(off) <= tolerance*part && !burst {
				explained++
			}
		}
		if explained > max(1, p.intervals.n/8) && 4*explained >= 3*odd {
			return part
		}
	}
	return commonest
}

// fit sets the period that is near typical, and how closely readings keep to it.
// The mean over all ticks, lost ones included, cancels jitter and so shows the drift.
func (p *period) fit(typical float64) {
	var single samples
	for i := range p.intervals.n {
		if near(p.intervals.at(i), typical) {
			single.push(p.intervals.at(i))
		}
	}
	rough := cmp.Or(single.quantile(0.5, remembered), typical)
	slack := p.slackAround(rough)
	var sum, count float64
	for i := range p.intervals.n {
		if ticks, off := ticksIn(p.intervals.at(i), rough); ticks > 0 && math.Abs(off) <= slack {
			sum, count = sum+p.intervals.at(i), count+ticks
		}
	}
	if count > 0 {
		rough = sum / count
	}
	p.value, p.slack = float32(max(rough, Tick)), float32(slack)
}

// slackAround returns how far from a tick a reading may lie, going by the jitter.
// An interval beside one that fits no tick may have been cut by an extra reading,
// and says nothing about that.
func (p *period) slackAround(period float64) float64 {
	fits := func(i int) bool {
		ticks, off := ticksIn(p.intervals.at(i), period)
		return ticks > 0 && math.Abs(off) < mostSlack*period
	}
	var jitter samples
	for i := 1; i < p.intervals.n-1; i++ {
		if fits(i-1) && fits(i) && fits(i+1) && p.intervals.at(i) <= silentAfter*period {
			jitter.push(math.Abs(math.Remainder(p.intervals.at(i), period)))
		}
	}
	return min(max(3*jitter.quantile(0.7, remembered), leastSlack*period), mostSlack*period)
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
	var pauses samples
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
	if c.Has(2) {
		c.Float(&p.slack)
	} else {
		p.slack = mostSlack * p.value
	}
}
