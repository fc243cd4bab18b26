package policy

// Fixed queries at one interval, counted from the device's first query so that
// late queries do not add up to a drift.
type Fixed struct {
	// Interval is the time between queries; zero means the device's period.
	Interval float64
}

// Next implements Policy.
func (f Fixed) Next(d *Device, terms Terms) Plan {
	interval := f.Interval
	if interval == 0 {
		interval = terms.Period
	}
	return Plan{nextStep(d.Started, interval/terms.Urgency, d.Asked), Interval}
}
