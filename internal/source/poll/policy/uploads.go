package policy

import (
	"math"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

const (
	// fading is what is left of a step's weight after one more.
	fading = 0.99
	// sequelWeight favours the steps that came after one like the latest.
	sequelWeight = 3.0
	// repeats is the weight, as a share of all others, of the guess that a step
	// never seen before comes again. It follows an alarm burst at once.
	repeats = 0.4
	// recurring is how many steps of one length, on no tick, make a pattern.
	recurring = 3
)

// uploads remembers the steps by which a device's newest reading advanced. A
// step is a period for a prompt device, a multiple of it after lost readings,
// and the time between uploads for a device that sends batches.
type uploads struct {
	steps samples
	// readings is how many readings each step brought.
	readings [remembered]uint8
	// unproven is set if the latest batch may have been separate uploads.
	unproven bool
}

// takeAsBatch reports whether readings were uploaded together. That is proven if
// they span more time than has passed since the query before, which found none
// of them. A device that sends batches is believed once without proof.
func (u *uploads) takeAsBatch(times []float64, sinceLastQuery float64) bool {
	const slack, enough = 1.25, 9 // enough is in steps
	proven := times[len(times)-1]-times[0] > slack*sinceLastQuery
	known := u.steps.n >= enough && u.usualStep() > 0
	u.unproven = known && !proven && !u.unproven && len(times) > 1
	return proven || u.unproven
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

// recurs reports whether a length is a pattern among the remembered steps.
func (u *uploads) recurs(step, period float64) bool {
	return u.steps.countAlike(step, period) >= recurring
}

// each calls visit with every step, its readings and its weight as a guess at
// the next one.
func (u *uploads) each(visit func(step, readings, weight float64)) {
	if u.steps.n == 0 {
		return
	}
	faded, total, precedents := 1.0, 0.0, 0
	for i := range u.steps.n {
		weight := faded
		if i+1 < u.steps.n && near(u.steps.at(i+1), u.steps.at(0)) {
			weight, precedents = weight*sequelWeight, precedents+1
		}
		visit(u.steps.at(i), float64(u.readings[i]), weight)
		total, faded = total+weight, faded*fading
	}
	// A long step is most often a lost reading, which says little about the next.
	if latest := u.steps.at(0); precedents > 0 || latest < u.steps.quantile(0.5, remembered) {
		visit(latest, float64(u.readings[0]), repeats*total/float64(1+precedents))
	}
}

func (u *uploads) fields(c *statecodec.Codec) {
	u.steps.fields(c)
	for i := range u.steps.n {
		readings := int(u.readings[i])
		c.Count(&readings, math.MaxUint8)
		u.readings[i] = uint8(readings)
	}
	if c.Has(2) {
		c.Bool(&u.unproven)
	}
}
