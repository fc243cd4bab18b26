package policy

import (
	"cmp"
	"math"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

// Device is what a device's queries have shown. It is learned under every
// policy, holds no pointers and may be copied.
type Device struct {
	// Started and Asked are the times of the first and the last live query.
	Started, Asked float64
	// Newest is when the newest reading was measured.
	Newest float64

	// planned is the Planned of the Packed that the device came from.
	planned float64
	// misses counts the live queries since the last one that brought news.
	misses  int
	period  period
	phase   phase
	uploads uploads
	silence silence
	extras  extras
	delay   deviceDelay
	probe   probe
	// slotAge is the age at which the default slots would have found the newest reading.
	slotAge float32
}

// NewDevice returns a device that was never asked.
func NewDevice() Packed { return neverAsked }

var neverAsked = (&Device{Started: Never, Asked: Never, Newest: Never}).Pack()

// Period returns the learned reporting period, or fallback until there is one.
func (d *Device) Period(fallback float64) float64 {
	return cmp.Or(float64(d.period.value), fallback)
}

func (d *Device) settled() bool {
	const enough = 4
	return d.period.intervals.n >= enough
}

// cadence returns the usual time between the device's uploads, which is longer
// than its period if it sends readings in batches. It is zero until learned.
func (d *Device) cadence() float64 {
	return max(d.uploads.usualStep(), d.Period(0))
}

// Observe learns from a live query made at the given time. The reply's times
// are ascending and distinct; those that are not after d.Newest are ignored.
func (d *Device) Observe(platform *Platform, at float64, times []float64) {
	for len(times) > 0 && times[0] <= d.Newest {
		times = times[1:]
	}
	if len(times) == 0 {
		d.misses = min(d.misses+1, math.MaxInt16)
	} else {
		d.learn(platform, at, times)
		d.misses = 0
	}
	if d.Started == Never {
		d.Started = at
	}
	d.Asked = at
}

// Recall learns from readings that a history query returned, which say how the
// device measures but not when its readings appear.
func (d *Device) Recall(times []float64) {
	if len(times) == 0 {
		return
	}
	if !d.settled() {
		d.period.learn(Never, times)
	}
	if last := times[len(times)-1]; last > d.Newest {
		d.Newest, d.phase = last, phase{}
	}
}

// Rewind forgets the times that lie after now, for a clock that was set back.
func (d *Device) Rewind(now float64) {
	d.Started, d.Asked = min(d.Started, now), min(d.Asked, now)
	if d.Newest > now {
		d.Newest, d.phase = Never, phase{}
	}
}

func (d *Device) learn(platform *Platform, at float64, times []float64) {
	batch := d.uploads.takeAsBatch(times, at-d.Asked)
	if older := len(times) - remembered; older > 0 {
		d.Newest, times = times[older-1], times[older:]
	}
	d.period.learn(d.Newest, times)
	weight := d.probe.advance(d.misses)
	d.learnCost(platform, at, times, batch)

	// Only the last reading of a batch says how long publishing takes. Of
	// separate readings, the first also shows how late one can be.
	last := times[len(times)-1]
	if first := times[0]; !batch && first != last && d.Asked != Never {
		d.delay.learn(platform, d.Asked-first, at-first, 1)
	}
	d.delay.learn(platform, d.Asked-last, at-last, weight)

	for i, t := range times {
		switch {
		case !batch:
			d.step(t, 1)
		case t == last:
			d.step(t, i+1)
		}
	}
}

// step learns from one upload, whose newest reading was measured at t.
func (d *Device) step(t float64, readings int) {
	if d.Newest != Never {
		period, anchor := d.Period(t-d.Newest), d.anchor()
		slack, cadence := float64(d.period.slack), max(period, d.cadence())
		d.silence.learn(anchor, t, period, slack, cadence)
		echo := alike(t-d.Newest, d.uploads.steps.at(0), period)
		step, onTick := d.phase.learn(t-d.Newest, period, slack, echo)
		d.uploads.learn(max(step, Tick), readings)
		extra := !onTick && step <= silentAfter*cadence && !d.uploads.recurs(step, period)
		d.extras.learn(min((t-d.Newest)/cadence, silentAfter), extra, echo)
	}
	d.Newest = t
}

// anchor is the time from which the next reading is counted.
func (d *Device) anchor() float64 {
	return d.Newest - d.phase.correction()
}

func (d *Device) fields(c *statecodec.Codec) {
	c.Time(&d.Started)
	c.Time(&d.Asked)
	c.Time(&d.Newest)
	c.Count(&d.misses, math.MaxInt16)
	d.period.fields(c)
	d.phase.fields(c)
	d.uploads.fields(c)
	d.silence.fields(c)
	d.delay.fields(c)
	d.probe.fields(c)
	if c.Has(2) {
		d.extras.fields(c)
		c.Float(&d.slotAge)
	}
}
