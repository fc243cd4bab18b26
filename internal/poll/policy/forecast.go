package policy

import "math"

const (
	// novelty is the weight, beside that of the remembered steps, of a step
	// unlike any of them.
	novelty = 1.0
	// evenStops is the number of evenly spaced times that a plan may always use.
	evenStops = 32
)

// guess is a time at which the next upload's newest reading may be measured.
type guess struct {
	at, chance, readings float64
}

// forecast says when a device's next upload will be visible. It keeps its
// buffers from one device to the next.
type forecast struct {
	timeline
	guesses []guess
	delays  []delayRange
}

// make fills the timeline for the given time after the device's last query.
func (f *forecast) make(d *Device, platform *Platform, horizon float64) {
	f.reset(d.Asked, horizon)
	var delays histogram
	d.delay.histogram(platform, &delays)
	f.delays = delays.ranges(f.delays[:0], d.Period(0)/4)
	f.guesses = f.guesses[:0]

	silent := f.guessFromSteps(d)
	f.guessNovelSteps(d)
	f.guessEndOfSilence(d, silent+novelty/4)
	for _, g := range f.guesses {
		for _, delay := range f.delays {
			f.add(g.at+delay.low, g.at+delay.mean, g.at+delay.high, g.chance*delay.chance, g.readings)
		}
	}
}

// guessFromSteps expects the remembered steps again. A silence seldom repeats
// its exact length, so for those it only returns the weight.
func (f *forecast) guessFromSteps(d *Device) (silent float64) {
	anchor, longest, same := d.anchor(), silentAfter*d.cadence(), d.Period(0)/200
	d.uploads.each(func(step, readings, weight float64) {
		if step > longest {
			silent += weight
			return
		}
		for i := range f.guesses {
			if g := &f.guesses[i]; math.Abs(g.at-anchor-step) < same {
				g.chance += weight
				g.at += (anchor + step - g.at) * weight / g.chance
				g.readings += (readings - g.readings) * weight / g.chance
				return
			}
		}
		f.guesses = append(f.guesses, guess{anchor + step, weight, readings})
	})
	return silent
}

// guessNovelSteps allows for any short step, mostly a multiple of the period.
func (f *forecast) guessNovelSteps(d *Device) {
	const most = 24
	anchor, period, cadence := d.anchor(), d.Period(0), d.cadence()
	longest := silentAfter * cadence
	stride := period * math.Ceil(longest/period/most)
	for step := stride; step <= longest; step += stride {
		chance := novelty / 2 * stride / longest
		f.guesses = append(f.guesses, guess{anchor + step, chance, min(step, cadence) / period})
	}
	f.spread(anchor, anchor+longest, novelty/4, cadence/period)
}

// guessEndOfSilence shares the chance of a silence out over the ticks of the
// old phase and, as far as the device has come back off it, the time between.
func (f *forecast) guessEndOfSilence(d *Device, chance float64) {
	const most = 24
	anchor, period, cadence := d.anchor(), d.Period(0), d.cadence()
	onPhase, readings := d.silence.onPhase(), cadence/period
	stride := period * math.Ceil(f.horizon/period/most)
	start := anchor + silentAfter*cadence
	if recent := nextStep(anchor, period, f.start-3*stride); recent > start {
		chance *= (start - anchor) / (recent - anchor)
		start = recent
	}
	for start < f.start+f.horizon {
		end := nextStep(anchor, period, start+stride-period/2-Tick)
		ends := chance * d.silence.chance(anchor, start, end, cadence)
		f.guesses = append(f.guesses, guess{end, ends * onPhase, readings})
		f.spread(start, end, ends*(1-onPhase), readings)
		chance, start = chance-ends, end
	}
	f.beyond += chance
}
