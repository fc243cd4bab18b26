package policy

import (
	"math"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

// phase tells two kinds of clock apart. One measures on a steady grid and is
// sometimes late, so a late reading is followed by a short interval. The other
// sleeps for a period after each reading, so every delay moves the phase for
// good. It predicts both ways and trusts the way that has erred less.
//
// A reading that lies on no tick at all may be an extra one, or the start of a
// new grid. Both grids are kept until a reading falls on one of them.
type phase struct {
	// offset is how far the newest reading lies after the grid.
	offset               float32
	gridError, freeError float32
	// stray is how far the newest reading lies after a tick of the old grid, or
	// zero if there is only one grid.
	stray float32
	// returns counts how often the old grid was the right one.
	returns ratio
}

// learn takes the interval to the next reading. It returns the step to it from
// the grid on which it lies, or from the newest reading's if it lies on none.
// An interval that echoes the step before is a burst, which meets old ticks by chance.
func (p *phase) learn(interval, period, slack float64, echo bool) (step float64, onTick bool) {
	const gain, memory = 0.2, 0.05
	step = interval + p.correction()
	ticks, free := ticksIn(interval, period)
	grid := free + float64(p.offset)
	onTick = ticks > 0 && min(math.Abs(grid), math.Abs(free)) <= slack

	oldStep := step + float64(p.stray)
	oldTicks, oldGrid := ticksIn(oldStep, period)
	returned := p.stray != 0 && !echo && oldTicks > 0 && math.Abs(oldGrid) <= min(slack, math.Abs(free))
	if !onTick && !returned {
		p.offset, p.stray = 0, float32(math.Mod(oldStep, period))
		return step, false
	}
	if p.stray != 0 {
		p.returns.fade()
		p.returns.count(returned, 1)
		p.stray = 0
	}
	if returned {
		p.offset = float32(oldGrid * (1 - gain))
		return oldStep, true
	}
	p.offset = float32(grid * (1 - gain))
	p.gridError += memory * (float32(math.Abs(grid)) - p.gridError)
	p.freeError += memory * (float32(math.Abs(free)) - p.freeError)
	return step, true
}

// correction is what to take from the newest reading's time to get its phase.
func (p *phase) correction() float64 {
	if p.gridError < p.freeError {
		return float64(p.offset)
	}
	return 0
}

// returning is the chance that the next ticks are those of the old grid.
func (p *phase) returning() float64 {
	if p.stray == 0 {
		return 0
	}
	return p.returns.share(0.5)
}

func (p *phase) fields(c *statecodec.Codec) {
	c.Float(&p.offset)
	c.Float(&p.gridError)
	c.Float(&p.freeError)
	if c.Has(2) {
		c.Float(&p.stray)
		p.returns.fields(c)
	}
}
