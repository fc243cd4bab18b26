package policy

// Slots queries when the newest reading reaches age X, then every M until age
// T, at T, and from then on every N. The four are given in periods.
//
// The next slot follows from the time of the last query alone, which gives one
// query a slot however often the scheduler wakes and however long an outage is.
type Slots struct {
	T, X, M, N float64
}

// Next implements Policy. Urgency divides X, M and N; T stays.
func (s Slots) Next(d *Device, terms Terms) Plan {
	unit := terms.Period / terms.Urgency
	if d.Newest == Never {
		return Plan{nextStep(d.Started, s.N*unit, d.Asked), Overdue}
	}
	end := d.Newest + s.T*terms.Period
	if at := nextStep(d.Newest+s.X*unit, s.M*unit, d.Asked); at < end-Tick/2 {
		return Plan{at, RealTime}
	}
	return Plan{nextStep(end, s.N*unit, d.Asked), Overdue}
}
