package schedule

import (
	"math"
	"slices"
	"sort"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

const (
	// maxGaps bounds the gaps of a device. The sweeps cover those left out.
	maxGaps = 8
	// gapAfter is how many periods between two readings make a gap.
	gapAfter = 1.5
)

// gap is a stretch between two readings in which more were expected.
type gap struct {
	span
	found, looked float64
	// shared marks the gap of one device in a reply that holds many, which the
	// readings of the others do not close.
	shared bool
}

// gaps are looked at again, less often as they age, for as long as lookback.
// How much less often depends on how many of the device's gaps have filled.
type gaps struct {
	open []gap
	// fills counts the looks that found readings. exposure is how long gaps
	// were watched, in e-foldings of their age.
	fills, exposure float32
}

// fillRate is the chance that a gap fills while its age grows e-fold.
func (g *gaps) fillRate() float64 {
	return float64((g.fills + 0.002) / (g.exposure + 1))
}

// lateRate is how many late readings to expect each second.
func (g *gaps) lateRate(now, period float64) (rate float64) {
	for _, one := range g.open {
		rate += g.fillRate() / (max(0, now-one.found) + period)
	}
	return rate
}

// due reports whether a gap is worth another look at the given cost, in periods
// of lag: it is once the readings that may have filled it have waited as long.
// However unlikely a fill is, a look comes when the gap is four times as old,
// at least daily (by default) for an outage, and at the end of lookback.
func (g *gaps) due(one gap, now, period, lookback, cost float64) bool {
	const longest, outage = 3, 8 // in ages; in readings
	missing, age := max(1, one.length()/period-1), one.looked-one.found+period
	rate := g.fillRate() * min(missing, outage) / age
	wait := min(math.Sqrt(2*cost*period/rate), longest*age, one.found+lookback-one.looked)
	if missing >= outage {
		wait = min(wait, lookback/7)
	}
	return now-one.looked >= wait
}

// add opens a gap. Of too many, the one that is smallest for its age goes.
func (g *gaps) add(added gap, now float64) {
	g.open = slices.Clone(g.open)
	for i := range g.open {
		if old := &g.open[i]; added.shared && old.shared && added.from <= old.to && old.from <= added.to {
			added.span = span{min(old.from, added.from), max(old.to, added.to)}
			*old = added
			return
		}
	}
	if len(g.open) < maxGaps {
		g.open = append(g.open, added)
		return
	}
	worth := func(one gap) float64 { return one.length() / math.Sqrt(max(0, now-one.to)+one.length()) }
	least := &added
	for i := range g.open {
		if worth(g.open[i]) < worth(*least) {
			least = &g.open[i]
		}
	}
	*least = added
}

// addBetween opens a gap like the given one wherever the ascending times, and
// that gap's two ends, are more than longest apart.
func (g *gaps) addBetween(like gap, times []float64, longest, now float64) {
	previous := like.from
	for i := 0; i <= len(times); i++ {
		next := like.to
		if i < len(times) {
			next = times[i]
		}
		if next-previous > longest {
			g.add(gap{span{previous, next}, like.found, like.looked, like.shared}, now)
		}
		previous = next
	}
}

// fill closes what the ascending times cover of each gap, and reports whether
// there was any.
func (g *gaps) fill(times []float64, period, now float64) (filled bool) {
	inside := func(one gap) []float64 {
		first := sort.Search(len(times), func(i int) bool { return times[i] > one.from })
		return times[first:max(first, sort.SearchFloat64s(times, one.to))]
	}
	fills := func(one gap) bool { return !one.shared && len(inside(one)) > 0 }
	if !slices.ContainsFunc(g.open, fills) {
		return false
	}
	old := g.open
	g.open = slices.DeleteFunc(slices.Clone(old), fills)
	for _, one := range old {
		if fills(one) {
			g.addBetween(one, inside(one), gapAfter*period, now)
		}
	}
	return true
}

// look notes a look at the gaps that seen accepts, and forgets those that have
// now been watched for the whole of lookback.
func (g *gaps) look(now, period, lookback float64, seen func(gap) bool) {
	const memory = 200
	if !slices.ContainsFunc(g.open, seen) {
		return
	}
	var open []gap
	for _, one := range g.open {
		if seen(one) {
			g.exposure += float32(
				math.Log((max(now, one.looked) - one.found + period) / (one.looked - one.found + period)),
			)
			one.looked = max(now, one.looked)
		}
		if one.looked-one.found < lookback {
			open = append(open, one)
		}
	}
	g.open = slices.Clip(open)
	if g.exposure > memory {
		g.fills, g.exposure = g.fills*memory/g.exposure, memory
	}
}

// forgetBefore drops what lies before the given time.
func (g *gaps) forgetBefore(t float64) {
	g.open = slices.DeleteFunc(slices.Clone(g.open), func(one gap) bool { return one.to <= t })
	for i := range g.open {
		g.open[i].from = max(g.open[i].from, onTick(t))
	}
}

func (g *gaps) fields(c *statecodec.Codec) {
	statecodec.List(c, &g.open, maxGaps, func(one *gap, c *statecodec.Codec) {
		one.fields(c)
		c.Time(&one.found)
		c.Time(&one.looked)
		c.Bool(&one.shared)
	})
	c.Float(&g.fills)
	c.Float(&g.exposure)
}
