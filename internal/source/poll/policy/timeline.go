package policy

import "math"

// cells is the resolution of a timeline; a multiple of evenStops.
const cells = 1024

// timeline holds the chance that the next upload becomes visible at each
// moment after a query that did not find it, and finds the cheapest way to
// look for it. Chances are relative: they need not add up to 1.
type timeline struct {
	start, horizon float64
	cells          [cells]cell
	// beyond is the chance that the upload comes after the horizon.
	beyond float64
	stops  []stop
}

// cell sums what falls into one slice of the timeline, counted from its start.
type cell struct {
	chance   float64
	readings float64 // chance times readings
	moment   float64 // chance times readings times the time
	last     float64 // when all of it is visible
}

// stop is a time at which a query may be made.
type stop struct {
	at float64
	// left is the chance that a query here still finds nothing.
	left float64
	// readings and moment sum the cells up to here.
	readings, moment float64
	// cost is that of the best plan from here on.
	cost float64
}

func (t *timeline) reset(start, horizon float64) {
	t.start, t.horizon, t.beyond = start, horizon, 0
	clear(t.cells[:])
	for i := 1; i <= evenStops; i++ {
		t.cells[i*cells/evenStops-1].last = horizon * float64(i) / evenStops
	}
}

// add takes an upload that becomes visible between low and high. The part
// before the start is dropped: the last query would have found it.
func (t *timeline) add(low, mean, high, chance, readings float64) {
	low, mean, high = low-t.start, mean-t.start, high-t.start
	switch {
	case high < Tick:
		return
	case high > t.horizon:
		t.beyond += chance
		return
	case low < 0:
		chance, mean = chance*high/(high-low), high/2
	}
	c := &t.cells[min(cells-1, int(high/t.horizon*cells-1e-6))]
	c.chance += chance
	c.readings += chance * readings
	c.moment += chance * readings * mean
	c.last = max(c.last, high)
}

// spread takes an upload that is equally likely at any time from low to high.
func (t *timeline) spread(low, high, chance, readings float64) {
	density, step, end := chance/(high-low), t.horizon/evenStops, t.start+t.horizon
	t.beyond += density * max(0, high-max(low, end))
	for from := max(low, t.start); from < min(high, end)-Tick; {
		to := min(high, nextStep(t.start, step, from))
		t.add(from, (from+to)/2, to, density*(to-from), readings)
		from = to
	}
}

// best returns the first query of the series of queries, at most maxLag apart,
// that has the least expected cost: price for each request that is made, and a
// second for each second that a reading waits. lateRate is the rate of further
// readings, which come at no particular time.
func (t *timeline) best(price, maxLag, lateRate float64) float64 {
	stops := t.collect()
	last := len(stops) - 1
	choice := last
	for i := last - 1; i >= 0; i-- {
		from := &stops[i]
		from.cost = math.Inf(1)
		// An earlier stop never has a later best successor.
		for j, latest := i+1, choice; j <= latest; j++ {
			to := &stops[j]
			wait := to.at - from.at
			if wait > maxLag+Tick/2 && j > i+1 {
				break
			}
			request := price
			if j == last { // The horizon cuts this wait short, so it pays in part.
				request *= min(1, 2*wait/t.horizon)
			}
			lag := to.at*(to.readings-from.readings) - (to.moment - from.moment)
			if cost := from.left*(request+lateRate*wait*wait/2) + lag + to.cost; cost <= from.cost {
				from.cost, choice = cost, j
			}
		}
	}
	return t.start + stops[choice].at
}

// collect lists the start and the cells that are in use.
func (t *timeline) collect() []stop {
	t.stops = append(t.stops[:0], stop{})
	var sum stop
	for i := range t.cells {
		if c := &t.cells[i]; c.last > 0 {
			sum = stop{
				at:       c.last,
				left:     sum.left - c.chance,
				readings: sum.readings + c.readings,
				moment:   sum.moment + c.moment,
			}
			t.stops = append(t.stops, sum)
		}
	}
	for i := range t.stops {
		t.stops[i].left += t.beyond - sum.left
	}
	return t.stops
}
