package policy

import "math"

const (
	// A step unlike any remembered one has these weights, by its length:
	// a few periods, any other short time, and a silence.
	novelTicks, novelTime, novelSilence = 0.5, 0.25, 0.25
	// evenStops is the number of evenly spaced times that a plan may always use.
	evenStops = 32
)

// guess is a step after which the next upload's newest reading may be measured.
type guess struct {
	step, chance, readings float64
}

type guesses []guess

// add merges a guess with one that is as good as the same.
func (gs *guesses) add(added guess, period float64) {
	for i := range *gs {
		if g := &(*gs)[i]; math.Abs(g.step-added.step) < period/200 {
			g.chance += added.chance
			g.step += (added.step - g.step) * added.chance / g.chance
			g.readings += (added.readings - g.readings) * added.chance / g.chance
			return
		}
	}
	*gs = append(*gs, added)
}

// forecast says when a device's next upload will be visible. It keeps its
// buffers from one device to the next.
type forecast struct {
	timeline
	// ticks holds the steps that are whole periods, and others the rest.
	ticks, others guesses
	// jitter holds how far readings lie from their ticks. All ticks share it, so
	// a step that was seldom seen is known as well as the usual one.
	jitter guesses
	delays []delayRange
}

// make fills the timeline for the given time after the device's last query.
func (f *forecast) make(d *Device, platform *Platform, horizon float64) {
	f.reset(d.Asked, horizon)
	var delays histogram
	d.delay.histogram(platform, &delays)
	f.delays = delays.ranges(f.delays[:0], d.Period(0)/4)
	f.ticks, f.others, f.jitter = f.ticks[:0], f.others[:0], append(f.jitter[:0], guess{chance: 1})

	silent := f.guessFromSteps(d)
	f.guessNovelSteps(d)
	f.guessEndOfSilence(d, silent+novelSilence)

	returning := d.phase.returning()
	f.publishTicks(d.anchor(), 1-returning)
	if returning > 0 {
		f.publishTicks(d.anchor()-float64(d.phase.stray), returning)
	}
	for _, g := range f.others {
		f.publish(d.anchor()+g.step, g.chance, g.readings)
	}
}

// publishTicks adds the ticks of a grid, which has the given chance, to the timeline.
func (f *forecast) publishTicks(anchor, chance float64) {
	var total float64
	for _, jitter := range f.jitter {
		total += jitter.chance
	}
	for _, tick := range f.ticks {
		for _, jitter := range f.jitter {
			f.publish(anchor+tick.step+jitter.step, chance*tick.chance*jitter.chance/total, tick.readings)
		}
	}
}

// publish adds an upload to the timeline, after each delay that it may have.
func (f *forecast) publish(measured, chance, readings float64) {
	for _, delay := range f.delays {
		f.add(measured+delay.low, measured+delay.mean, measured+delay.high, chance*delay.chance, readings)
	}
}

// guessFromSteps expects the remembered steps again. A silence seldom repeats
// its exact length, so for those it only returns the weight. Nor does the step
// to an extra reading, unless it is the latest and starts a burst.
func (f *forecast) guessFromSteps(d *Device) (silent float64) {
	period, longest := d.Period(0), silentAfter*d.cadence()
	d.uploads.each(func(step, readings, weight float64) {
		ticks, off := ticksIn(step, period)
		switch {
		case step > longest:
			silent += weight
		case ticks > 0 && math.Abs(off) <= float64(d.period.slack):
			f.ticks.add(guess{ticks * period, weight, readings}, period)
			f.jitter.add(guess{step: off, chance: 1}, period)
		case d.uploads.recurs(step, period):
			f.others.add(guess{step, weight, readings}, period)
		case d.extras.latest() && step == d.uploads.steps.at(0) && step < period:
			f.others.add(guess{step, weight * d.extras.echoes.factor(), readings}, period)
		}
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
		f.ticks.add(guess{step, novelTicks * stride / longest, min(step, cadence) / period}, period)
	}
	f.spread(anchor, anchor+longest, novelTime, cadence/period)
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
		f.ticks = append(f.ticks, guess{end - anchor, ends * onPhase, readings})
		f.spread(start, end, ends*(1-onPhase), readings)
		chance, start = chance-ends, end
	}
	f.beyond += chance
}
