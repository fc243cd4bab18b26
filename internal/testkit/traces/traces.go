// Package traces generates the times of devices' readings, for tests and benchmarks of polling policies.
package traces

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/source/poll/simulate"
)

// Character describes how the devices of a generated trace behave.
type Character struct {
	Name   string
	Period time.Duration
	// Delay is the median publishing delay.
	Delay time.Duration
	// Jitter is the standard deviation of a measurement around its tick.
	Jitter time.Duration
	// Drift is how far a device's clock is off, as a share of the period.
	Drift float64
	// Loss and Late are the shares of readings that never appear, and that
	// appear up to three days late.
	Loss, Late float64
	// Outages and Bursts are the chances that one starts at a reading. A burst
	// is twenty readings at a tenth of the period.
	Outages, Bursts float64
	// Batch is how many readings are uploaded together.
	Batch int
	// Night is how long the devices sleep after midnight UTC.
	Night time.Duration
	// Changes is the chance, at each reading, that the period triples or goes back.
	Changes float64
	// Random replaces the period with random intervals of that mean.
	Random bool
	// Spells is the share of time that lies in spells, which last six periods on average.
	Spells float64
	// Extras is how many readings a period come at random times during a spell,
	// beside those on the ticks.
	Extras float64
	// Lulls is the share of readings that are left out during a spell, and Rush
	// the share that is left out at midnight UTC, falling to none at noon.
	Lulls, Rush float64
	// Restarts is the chance, at each tick, that the device takes a new phase.
	Restarts float64
}

// Characters are the kinds of device that monitoring networks commonly have.
var Characters = []Character{
	{Name: "steady", Period: 15 * time.Minute, Delay: 20 * time.Second},
	{Name: "lossy", Period: 10 * time.Minute, Delay: 45 * time.Second, Drift: 0.01, Loss: 0.2, Outages: 0.002},
	{Name: "jittery", Period: time.Hour, Delay: 10 * time.Second, Jitter: time.Minute},
	{Name: "slow platform", Period: 30 * time.Minute, Delay: 10 * time.Minute, Loss: 0.02},
	{Name: "batched", Period: 10 * time.Minute, Delay: time.Minute, Batch: 12, Loss: 0.02},
	{Name: "solar", Period: 5 * time.Minute, Delay: 15 * time.Second, Night: 12 * time.Hour, Loss: 0.01},
	{Name: "alarms", Period: time.Hour, Delay: 30 * time.Second, Bursts: 0.02},
	{Name: "retuned", Period: 10 * time.Minute, Delay: 30 * time.Second, Changes: 0.005},
	{Name: "gap-filling", Period: 30 * time.Minute, Delay: 30 * time.Second, Late: 0.05, Outages: 0.003},
	{Name: "events", Period: 20 * time.Minute, Delay: 5 * time.Second, Random: true},
	{Name: "airport", Period: time.Hour, Delay: 2 * time.Minute, Loss: 0.01, Spells: 0.2, Extras: 1.5},
	{
		Name: "roadside", Period: 5 * time.Minute, Delay: 40 * time.Second, Jitter: 10 * time.Second,
		Outages: 0.002, Spells: 0.3, Lulls: 0.8, Rush: 0.9, Restarts: 0.003,
	},
}

// Generate returns a trace that starts in March 2026. A seed always gives the same.
func (c Character) Generate(seed uint64, devices int, length time.Duration) simulate.Trace {
	start := time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)
	trace := simulate.Trace{}
	for i := range devices {
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		var readings []simulate.Reading
		uploaded := 0
		for _, t := range c.measure(random, length) {
			readings = append(readings, simulate.Reading{Measured: start.Add(t).UnixMilli()})
			if len(readings)-uploaded < c.Batch {
				continue
			}
			available := start.Add(t + scaled(c.Delay, math.Exp(0.4*random.NormFloat64())))
			if random.Float64() < c.Late {
				available = available.Add(scaled(72*time.Hour, math.Pow(random.Float64(), 3)))
			}
			for ; uploaded < len(readings); uploaded++ {
				readings[uploaded].Available = available.UnixMilli()
			}
		}
		if uploaded > 0 {
			trace[fmt.Sprintf("device-%d", i+1)] = readings[:uploaded]
		}
	}
	return trace
}

// measure returns the times, from the start, of the readings that are not lost.
func (c Character) measure(random *rand.Rand, length time.Duration) (times []time.Duration) {
	period := scaled(c.Period, 1+c.Drift*random.NormFloat64())
	burst, slowed, spell := 0, false, false
	for tick := scaled(period, random.Float64()); tick < length; {
		if random.Float64() >= c.Loss && tick%(24*time.Hour) >= c.Night && !happens(random, c.leftOut(tick, spell)) {
			times = append(times, (tick + scaled(c.Jitter, random.NormFloat64())).Round(time.Second))
		}
		if spell {
			times = append(times, c.extras(random, tick, period)...)
		}
		spell = c.nextSpell(random, spell)
		slowed = slowed != (random.Float64() < c.Changes)
		switch {
		case c.Random:
			tick += scaled(period, random.ExpFloat64())
		case burst > 0:
			tick, burst = tick+period/10, burst-1
		case random.Float64() < c.Bursts:
			tick, burst = tick+period/10, 19
		case random.Float64() < c.Outages:
			tick += period * time.Duration(2+random.IntN(100))
		case happens(random, c.Restarts):
			tick += scaled(period, 0.5+random.Float64())
		case slowed:
			tick += 3 * period
		default:
			tick += period
		}
	}
	slices.Sort(times)
	return slices.Compact(times)
}

// leftOut is the chance that a device has nothing to report at a tick.
func (c Character) leftOut(tick time.Duration, spell bool) float64 {
	reports := 1 - c.Rush*(1+math.Cos(2*math.Pi*tick.Hours()/24))/2
	if spell {
		reports *= 1 - c.Lulls
	}
	return 1 - reports
}

// extras returns the times of the extra readings in the period after a tick.
func (c Character) extras(random *rand.Rand, tick, period time.Duration) (times []time.Duration) {
	for at := random.ExpFloat64(); at < c.Extras; at += random.ExpFloat64() {
		times = append(times, (tick + scaled(period, at/c.Extras)).Round(time.Second))
	}
	return times
}

// nextSpell reports whether the next period lies in a spell.
func (c Character) nextSpell(random *rand.Rand, spell bool) bool {
	const ends = 1. / 6
	if spell {
		return !happens(random, ends)
	}
	return happens(random, ends*c.Spells/(1-c.Spells))
}

// happens draws no number for a chance of zero, so a trait that a character
// lacks has no effect on its traces.
func happens(random *rand.Rand, chance float64) bool {
	return chance > 0 && random.Float64() < chance
}

func scaled(d time.Duration, factor float64) time.Duration {
	return time.Duration(float64(d) * factor)
}
