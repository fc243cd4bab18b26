package policy

// requestPrice is the usual trade of requests for freshness.
const requestPrice = 0.05

// Price is how much lag, in periods, one request is worth. Where arrivals are
// random, lag goes with the root of the price, hence the square.
func Price(urgency float64) float64 {
	return requestPrice / (urgency * urgency)
}

// Adaptive forecasts when a device's next upload will be visible, and asks at
// the times that make the sum of lag and the price of requests least.
//
// Each thing that it learns has a file: period, phase, uploads (lost readings,
// batches and bursts), extras, silence (quiet hours), delay and probe. forecast
// joins them, pricing sets the price and timeline chooses the time.
type Adaptive struct {
	platform *Platform
	forecast forecast
}

// NewAdaptive returns the policy for the devices of one platform. It is not
// safe for concurrent use.
func NewAdaptive(platform *Platform) *Adaptive {
	return &Adaptive{platform: platform}
}

// Next implements Policy.
func (a *Adaptive) Next(d *Device, terms Terms) Plan {
	period, cadence := d.Period(0), d.cadence()
	if period == 0 || d.Newest == Never {
		return Plan{d.Asked + learningWait(d, terms), Learning}
	}
	age := d.Asked - d.Newest
	horizon := max(min(2*terms.MaxLag, max(4*cadence, 2*age)), evenStops*2*Tick)
	a.forecast.make(d, a.platform, horizon)
	price := Price(terms.Urgency) * a.platform.pricing.factor() * period
	at := a.forecast.best(price, terms.MaxLag, terms.LateRate+d.extras.rate(age/cadence)/cadence)

	// An empty reply halfway to the next upload proves that upload to be a batch.
	halfway := d.Newest + cadence/2
	switch share, due := d.probe.share(); {
	case age > silentAfter*cadence:
		return Plan{at, Silent}
	case d.uploads.unproven && d.Asked < halfway-Tick && halfway < at:
		return Plan{halfway, Probe}
	case d.misses == 0 && due && at > d.anchor()+cadence:
		measured := d.anchor() + cadence
		if early := measured + share*(at-measured); early > d.Asked {
			return Plan{early, Probe}
		}
	case age > cadence:
		return Plan{at, Retry}
	}
	if cadence > 1.5*period {
		return Plan{at, Upload}
	}
	return Plan{at, Expected}
}

// learningWait backs off until two readings give a period: the longer nothing
// has come, the longer the period is likely to be.
func learningWait(d *Device, terms Terms) float64 {
	const shortest = 30
	wait := (d.Asked - d.Started) / 2
	if d.Newest != Never {
		wait = (d.Asked - d.Newest) / 4
	}
	return max(wait, min(shortest, terms.Period/5)) / terms.Urgency
}
