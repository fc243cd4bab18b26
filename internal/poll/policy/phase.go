package policy

import (
	"math"

	"github.com/syncline/syncline/internal/poll/statecodec"
)

// phase tells two kinds of clock apart. One measures on a steady grid and is
// sometimes late, so a late reading is followed by a short interval. The other
// sleeps for a period after each reading, so every delay moves the phase for
// good. It predicts both ways and trusts the way that has erred less.
type phase struct {
	// offset is how far the newest reading lies after the grid.
	offset               float32
	gridError, freeError float32
}

func (p *phase) learn(interval, period float64) {
	const gain, memory = 0.2, 0.05
	free := math.Remainder(interval, period)
	grid := free + float64(p.offset)
	if math.Abs(grid) > period/4 || interval < period/2 {
		p.offset = 0 // A restart or another period: the grid starts anew.
		return
	}
	p.offset = float32(grid * (1 - gain))
	p.gridError += memory * (float32(math.Abs(grid)) - p.gridError)
	p.freeError += memory * (float32(math.Abs(free)) - p.freeError)
}

// correction is what to take from the newest reading's time to get its phase.
func (p *phase) correction() float64 {
	if p.gridError < p.freeError {
		return float64(p.offset)
	}
	return 0
}

func (p *phase) fields(c *statecodec.Codec) {
	c.Float(&p.offset)
	c.Float(&p.gridError)
	c.Float(&p.freeError)
}
