package policy

import (
	"math"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

const (
	// lagGoal is the share of the lag of the default slots that a source aims to
	// stay below. The margin is for delays, which are only known within brackets.
	lagGoal = 0.87
	// ampleLag is the share below which lag may be given up to save requests.
	ampleLag = 0.7
	// requestGoal is the number of requests for each reading that it aims to stay below.
	requestGoal = 1.5
	// cheapest and dearest bound the price of a request, in doublings.
	cheapest, dearest = -1.5, 1.5
)

// pricing moves the price of a source's requests towards two goals. The price
// rises while readings take too many requests, but only as far as lag allows,
// and falls while they wait too long. A source that meets both pays the usual
// price, as the zero value does.
type pricing struct {
	// wanted is the price that the request goal asks for, and allowed the highest
	// that the lag goal permits, in doublings. Beyond the bounds of the price,
	// allowed is a debt or a credit of lag, which later readings settle.
	wanted, allowed float32
}

// factor is what the usual price is multiplied by.
func (t *pricing) factor() float64 {
	return math.Exp2(min(max(float64(min(t.wanted, t.allowed)), cheapest), dearest))
}

// learnLag takes how long a reading waited and how long slots would have let it
// wait, in periods.
func (t *pricing) learnLag(own, slots, weight float64) {
	// The bounds keep one odd reading, or one odd season, from deciding the price for long.
	const gain, worstLag, bound = 0.1, 2, 10
	goal := lagGoal
	if t.allowed > 0 {
		goal = ampleLag
	}
	allowed := float64(t.allowed) + weight*gain*(goal*slots-min(own, worstLag))
	t.allowed = float32(min(max(allowed, -bound), bound))
}

// learnRequests takes the requests that it took to find some readings.
func (t *pricing) learnRequests(requests, readings int, weight float64) {
	// Further requests are those of a silence, which max_lag decides and not the price.
	const gain, most = 0.01, 6
	wanted := float64(t.wanted) + weight*gain*(float64(min(requests, most))-requestGoal*float64(readings))
	t.wanted = float32(min(max(wanted, 0), dearest))
}

func (t *pricing) fields(c *statecodec.Codec) {
	c.Float(&t.wanted)
	c.Float(&t.allowed)
}

// learnCost tells the platform's pricing what the new readings of a live query have
// cost. Only a query that was made as planned says anything about the price.
func (d *Device) learnCost(platform *Platform, at float64, times []float64, batch bool) {
	period := d.Period(0)
	if d.Newest == Never || !d.settled() || math.Abs(at-d.planned) > period/16 {
		return
	}
	// The price moves no faster in a large source than in one of a few devices:
	// a change takes a period to show, and would overshoot.
	const few = 8
	weight := few / float64(max(few, platform.Devices))
	platform.pricing.learnRequests(d.misses+1, len(times), weight)

	// The default slots are played beside the real queries.
	const firstSlot, slotStep = 0.6, 0.2
	newest, slot := d.Newest, d.Newest+float64(d.slotAge)
	for _, t := range times {
		sent := t
		if batch {
			sent = times[len(times)-1]
		}
		visible := sent + d.delay.draw(platform, d.Asked-sent, at-sent, sent)
		if visible > slot {
			slot = nextStep(newest+firstSlot*period, slotStep*period, visible)
		}
		platform.pricing.learnLag((at-visible)/period, (slot-visible)/period, weight)
		newest = t
	}
	d.slotAge = float32(slot - newest)
}
