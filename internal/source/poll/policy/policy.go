// Package policy decides when a device's next live query is made.
//
// A policy is pure: what the device's own queries have shown goes in, and a
// time comes out. Throughout the package, times are Unix seconds and durations
// are seconds.
package policy

import "math"

// Never is the time of something that has not happened yet.
var Never = math.Inf(-1)

// Tick is the resolution of every time.
const Tick = 0.001

// Policy plans the live query that follows the one made at d.Asked.
type Policy interface {
	Next(d *Device, terms Terms) Plan
}

// Terms are the settings that hold for one device at present.
type Terms struct {
	// Period is the configured reporting period, or the default one.
	Period float64
	// Urgency is 1 at normal priority; 2 asks for about half the lag.
	Urgency float64
	// MaxLag is the most time that may pass between live queries.
	MaxLag float64
	// LateRate is how many readings a second are expected to fill old gaps.
	LateRate float64
}

// Plan is the time of a query and the reason for it.
type Plan struct {
	At     float64
	Reason Reason
}

// Reason says in a few words why a query is planned when it is.
type Reason string

// The reasons that policies give.
const (
	Interval Reason = "fixed interval"
	RealTime Reason = "real-time slot"
	Overdue  Reason = "history slot: the reading is overdue"
	Learning Reason = "learning the period"
	Expected Reason = "a reading is expected"
	Upload   Reason = "a batch of readings is expected"
	Retry    Reason = "the reading is late or lost"
	Silent   Reason = "the device is silent"
	Probe    Reason = "checking whether readings now appear sooner"
	Ceiling  Reason = "max_lag"
)

// nextStep returns the first of start, start+step, ... that is later than after.
func nextStep(start, step, after float64) float64 {
	return start + step*max(0, math.Floor((after-start+Tick/2)/step)+1)
}

// near reports whether two intervals are the same but for a device's jitter.
func near(a, b float64) bool {
	return math.Abs(a-b) <= 0.12*max(a, b)
}

// alike reports whether two intervals are so close that chance seldom explains it.
func alike(a, b, period float64) bool {
	return math.Abs(a-b) <= period/200+a/100
}

// ticksIn returns the nearest whole number of periods, and what is left over.
func ticksIn(interval, period float64) (ticks, off float64) {
	ticks = math.Round(interval / period)
	return ticks, interval - ticks*period
}
