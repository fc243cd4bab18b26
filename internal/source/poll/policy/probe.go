package policy

import (
	"math"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

const (
	// probeEvery is the number of uploads from one probe to the next.
	probeEvery = 64
	// probeWeight is how many of the usual brackets a probe's counts for.
	probeWeight = 5
)

// probe makes an early query now and then. Queries that always succeed cannot
// show that readings have begun to appear sooner.
type probe struct {
	// wait counts the uploads since the last probe; made counts the probes.
	wait, made int
}

// advance takes an upload that was found after some empty replies. A probe
// that succeeded is followed by another at once. It returns how much the upload
// says about the delay: the usual queries mostly confirm what is believed, so
// the rare probes must count for more.
func (p *probe) advance(misses int) (weight float64) {
	if !p.due() {
		p.wait++
		return 1
	}
	p.made++
	if p.made > 2*probeEvery {
		p.made = probeEvery
	}
	p.wait = probeEvery
	if misses > 0 {
		p.wait = 0
	}
	return probeWeight
}

// due reports whether to probe, which is more often while little is known.
func (p *probe) due() bool {
	return p.wait >= min(probeEvery, 4*(p.made+1))
}

// share returns the part of the usual delay after which to probe, if a probe
// is due. Steps of the golden ratio cover the range evenly.
func (p *probe) share() (float64, bool) {
	const earliest, latest = 0.1, 0.9
	_, fraction := math.Modf(float64(p.made+1) * math.Phi)
	return earliest + (latest-earliest)*fraction, p.due()
}

func (p *probe) fields(c *statecodec.Codec) {
	c.Count(&p.wait, probeEvery)
	c.Count(&p.made, 2*probeEvery)
}
