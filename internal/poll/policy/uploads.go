package policy

import (
	"math"

	"github.com/syncline/syncline/internal/poll/statecodec"
)

const (
	// A step's weight fades slowly, for steady habits such as a rate of loss,
	// and has a part that fades fast, which follows an alarm burst at once.
	slowFading   = 0.99
	fastFading   = 0.6
	fastWeight   = 1.0
	sequelWeight = 3.0 // for a step that followed one like the latest
)

// uploads remembers the steps by which a device's newest reading advanced. A
// step is a period for a prompt device, a multiple of it after lost readings,
// and the time between uploads for a device that sends batches.
type uploads struct {
	steps series
	// readings is how many readings each step brought.
	readings [remembered]uint8
}

// isBatch reports whether readings were uploaded together: they span more time
// than has passed since the query before, which found none of them.
func isBatch(times []float64, sinceLastQuery float64) bool {
	const slack = 1.25
	return times[len(times)-1]-times[0] > slack*sinceLastQuery
}

func (u *uploads) learn(step float64, readings int) {
	u.steps.push(step)
	copy(u.readings[1:], u.readings[:])
	u.readings[0] = uint8(min(readings, math.MaxUint8))
}

// usualStep is the median step of a device that sends batches, and else zero.
func (u *uploads) usualStep() float64 {
	const latest = 9
	batches := 0
	for _, readings := range u.readings[:latest] {
		if readings > 1 {
			batches++
		}
	}
	if 2*batches <= min(latest, u.steps.n) {
		return 0
	}
	return u.steps.quantile(0.5, latest)
}

// each calls visit with every step, its readings and its weight as a guess at
// the next one. It returns the sum of the weights.
func (u *uploads) each(visit func(step, readings, weight float64)) (total float64) {
	slow, fast := 1.0, fastWeight
	for i := range u.steps.n {
		weight := slow
		if i+1 < u.steps.n && near(u.steps.at(i+1), u.steps.at(0)) {
			weight *= sequelWeight
		}
		weight += fast
		visit(u.steps.at(i), float64(u.readings[i]), weight)
		total, slow, fast = total+weight, slow*slowFading, fast*fastFading
	}
	return total
}

func (u *uploads) fields(c *statecodec.Codec) {
	u.steps.fields(c)
	for i := range u.steps.n {
		readings := int(u.readings[i])
		c.Count(&readings, math.MaxUint8)
		u.readings[i] = uint8(readings)
	}
}
