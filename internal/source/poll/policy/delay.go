package policy

import (
	"math"
	"sort"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

// The publishing delay is the time from a measurement until the platform shows
// it. No query sees it directly: an empty reply and the full one after it only
// bracket it. Each bracket is therefore shared out over the delays inside it,
// in proportion to how likely they seemed so far.
//
// The platform learns a fine histogram from all its devices. A device learns
// only the weights of coarse bands, so it can differ from the others and still
// be small.
const (
	delayBands  = 46 // half an octave each, up to 12 days
	binsPerBand = 12
	delayBins   = delayBands * binsPerBand

	platformMemory = 3000 // brackets
	deviceMemory   = 300
	// borrowed is how many of a device's own brackets the platform's are worth.
	borrowed = 20.0
	// evenShare is the part of a bracket between two queries that is shared out evenly.
	// Without it, delays that seem unlikely are never asked at, and seem so for ever.
	evenShare = 0.03
	// unseen keeps every delay possible.
	unseen = 1e-8
)

// delayEdges holds the lower edge of each bin, and the upper edge of the last.
var delayEdges = func() (edges [delayBins + 1]float64) {
	for i := 1; i < len(edges); i++ {
		edges[i] = math.Exp2(float64(i)/(2*binsPerBand) - 3)
	}
	return edges
}()

// histogram holds the chance of each bin.
type histogram [delayBins]float32

// Platform is what a source's replies have shown about its publishing delay and
// the right price of a request. The zero value has seen none.
type Platform struct {
	// Devices is how many devices the source has. It is not stored.
	Devices int

	brackets int
	delays   histogram
	pricing  pricing
}

// Delay returns the median publishing delay, or zero until one was seen.
func (p *Platform) Delay() float64 {
	var sum float32
	for i, chance := range p.delays {
		sum += chance
		if sum >= 0.5 {
			return delayEdges[i+1]
		}
	}
	return 0
}

// Fields shows the stored fields to c.
func (p *Platform) Fields(c *statecodec.Codec) {
	c.Count(&p.brackets, platformMemory)
	c.Floats(p.delays[:])
	if c.Has(2) {
		p.pricing.fields(c)
	}
}

type deviceDelay struct {
	brackets int
	// surprises counts the latest brackets that seemed nearly impossible.
	surprises int
	bands     [delayBands]float32
}

// histogram fills h with the device's weights on the platform's shape.
func (d *deviceDelay) histogram(p *Platform, h *histogram) {
	own := float32(d.brackets) / (float32(d.brackets) + borrowed)
	if d.surprises > 1 {
		own = 1
	}
	for band, weight := range d.bands {
		bins := p.delays[band*binsPerBand:][:binsPerBand]
		sum := float32(binsPerBand * unseen)
		for _, chance := range bins {
			sum += chance
		}
		scale := own*weight/sum + (1 - own) + unseen
		for i, chance := range bins {
			h[band*binsPerBand+i] = scale * (chance + unseen)
		}
	}
}

// learn takes a delay that was longer than low and at most high.
func (d *deviceDelay) learn(p *Platform, low, high, weight float64) {
	var h histogram
	d.histogram(p, &h)
	first, end, inside := h.bracket(low, high)
	if inside <= 0 {
		return
	}
	d.noteSurprise(inside)
	platformRate := fade(p.delays[:], &p.brackets, platformMemory, weight)
	deviceRate := fade(d.bands[:], &d.brackets, deviceMemory, weight)
	for i := first; i < end; i++ {
		share := h[i] / inside
		if low > 0 {
			even := (min(high, delayEdges[i+1]) - max(low, delayEdges[i])) / (min(high, delayEdges[delayBins]) - low)
			share += evenShare * (float32(even) - share)
		}
		p.delays[i] += platformRate * share
		d.bands[i/binsPerBand] += deviceRate * share
	}
}

// bracket returns the bins that delays from low to high fall into, and their
// chance. It scales down the bins that lie partly outside.
func (h *histogram) bracket(low, high float64) (first, end int, inside float32) {
	low, high = max(low, 0), min(max(high, Tick), delayEdges[delayBins])
	if low >= high {
		return 0, 0, 0
	}
	first = sort.SearchFloat64s(delayEdges[1:], low)
	end = sort.SearchFloat64s(delayEdges[:], high)
	for i := first; i < end; i++ {
		overlap := min(high, delayEdges[i+1]) - max(low, delayEdges[i])
		h[i] *= float32(overlap / (delayEdges[i+1] - delayEdges[i]))
		inside += h[i]
	}
	return first, end, inside
}

// draw returns one of the delays from low to high, each as often as it is
// likely. The same seed gives the same delay.
func (d *deviceDelay) draw(p *Platform, low, high, seed float64) float64 {
	var h histogram
	d.histogram(p, &h)
	first, end, inside := h.bracket(low, high)
	_, share := math.Modf(math.Abs(seed) * math.Phi)
	left := float32(share) * inside
	for i := first; i < end; i++ {
		if left < h[i] {
			from, to := max(low, delayEdges[i]), min(high, delayEdges[i+1])
			return from + (to-from)*float64(left/h[i])
		}
		left -= h[i]
	}
	return high
}

// noteSurprise starts learning afresh after surprises in a row: the delay has changed.
func (d *deviceDelay) noteSurprise(chance float32) {
	const surprising, fresh = 0.02, 3
	if chance > surprising {
		d.surprises = 0
		return
	}
	d.surprises = min(d.surprises+1, 2)
	if d.surprises == 2 {
		d.brackets = min(d.brackets, fresh)
	}
}

// fade makes room in chances for one more bracket and returns its share. The
// first brackets were shared out on little knowledge, so they fade faster than
// they would in a plain mean.
func fade(chances []float32, brackets *int, memory int, weight float64) float32 {
	*brackets = min(*brackets+1, memory)
	rate := float32(3 * weight / (float64(*brackets-1) + 3*weight))
	for i, chance := range chances {
		if chance < unseen {
			chance = 0
		}
		chances[i] = chance * (1 - rate)
	}
	return rate
}

// delayRange is a range of delays and its chance.
type delayRange struct {
	low, mean, high, chance float64
}

// ranges appends the histogram in a few dozen ranges. They get finer towards
// the tail, which decides how long a first query should wait.
func (h *histogram) ranges(out []delayRange, widest float64) []delayRange {
	const most, tailShare, least = 0.07, 0.3, 0.001
	var total float64
	for _, chance := range h {
		total += float64(chance)
	}
	left := 1.0
	var r delayRange
	for i, chance := range h {
		share := float64(chance) / total
		if r.chance < least/100 {
			r.low = delayEdges[i]
		}
		r.chance += share
		r.mean += share * (delayEdges[i] + delayEdges[i+1]) / 2
		r.high = delayEdges[i+1]
		if r.chance >= least && (r.chance >= min(most, tailShare*left) || r.high-r.low > widest) {
			r.mean /= r.chance
			out, left, r = append(out, r), left-r.chance, delayRange{}
		}
	}
	return out
}

func (d *deviceDelay) fields(c *statecodec.Codec) {
	c.Count(&d.brackets, deviceMemory)
	c.Count(&d.surprises, 2)
	c.Floats(d.bands[:])
}
