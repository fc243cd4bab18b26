package policy

import (
	"math"

	"github.com/syncline/syncline/internal/poll/statecodec"
)

// probeEvery is the number of uploads from one probe to the next.
const probeEvery = 64

// probe makes an early query now and then. Queries that always succeed cannot
// show that readings have begun to appear sooner.
type probe struct {
	// wait counts the uploads since the last probe; made counts the probes.
	wait, made int
}

// advance takes an upload that was found after some empty replies. A probe
// that succeeded is followed by another at once.
func (p *probe) advance(misses int) {
	if p.wait < probeEvery {
		p.wait++
		return
	}
	p.made = (p.made + 1) % math.MaxInt16
	if misses > 0 {
		p.wait = 0
	}
}

// share returns the part of the usual delay after which to probe, if a probe
// is due. Steps of the golden ratio cover the range evenly.
func (p *probe) share() (float64, bool) {
	const earliest, latest = 0.1, 0.9
	_, fraction := math.Modf(float64(p.made+1) * math.Phi)
	return earliest + (latest-earliest)*fraction, p.wait == probeEvery
}

func (p *probe) fields(c *statecodec.Codec) {
	c.Count(&p.wait, probeEvery)
	c.Count(&p.made, math.MaxInt16)
}
