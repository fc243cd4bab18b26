package fetch

import (
	"slices"
	"time"
)

// probes returns the windows whose answers show whether a lacks any row. The
// first two are its halves, if halved is set.
func (r *run) probes(a *answer, fringes []fringe, traits Traits, largest bool) (windows []span, halved bool) {
	asked := []span{a.window}
	add := func(window span) {
		if !r.ends.from {
			window.from = a.window.from
		}
		window = r.round(span{later(window.from, a.window.from), earlier(window.to, a.window.to)})
		repeats := slices.ContainsFunc(asked, func(other span) bool { return r.isSameRequest(window, other) })
		if !repeats && window.from.Before(a.part.to) && window.to.After(a.part.from) {
			asked = append(asked, window)
		}
	}
	inside := a.within(a.window)
	several := len(inside) > 1 && inside[0] < inside[len(inside)-1]
	if several && (largest && r.needsHalving(a, traits) || r.mayCapEachSeries(a, traits)) {
		// Whichever rows a cap drops, each half has room for more of them.
		middle := r.scale.floor(time.UnixMilli(inside[len(inside)/2]))
		if !middle.After(a.window.from) {
			middle = r.scale.next(middle)
		}
		add(span{middle, a.window.to})
		add(span{a.window.from, r.past(middle)})
		halved = len(asked) == 3 || len(asked) == 2 && r.ends.from != r.ends.to
	}
	if r.mayBeThinned(a, traits) {
		const rows = 4
		sample := slices.Compact(slices.Clone(inside[len(inside)/2:]))
		add(span{time.UnixMilli(sample[0]), r.past(time.UnixMilli(sample[min(rows, len(sample)-1)]))})
	}
	for _, fringe := range fringes {
		add(r.fringeWindow(a, fringe, several))
		if fringe.atStart && !r.ends.from && r.scale.isCoarse() && len(a.times) > 0 {
			// If the platform includes the date of {to}, only a date before that of the oldest row leaves a's rows out.
			add(span{to: r.scale.floor(r.scale.floor(a.extent().from).Add(-time.Millisecond))})
		}
	}
	for _, fringe := range fringes {
		for _, part := range r.partsOf(fringe.span, a, traits) {
			add(part)
		}
	}
	if len(fringes) > 0 && a.rows == 0 && !r.live {
		return asked, false // An empty answer may be a passing fault.
	}
	return asked[1:], halved
}

// needsHalving reports whether the largest answer yet may lack rows away from its edges.
func (r *run) needsHalving(a *answer, traits Traits) bool {
	switch {
	case a.ragged:
		return !traits.isChecked(a.rows) || !traits.CheckedRagged
	case a.pages > 1 && !a.stuck && !r.mayPageWithGaps(a):
		return false
	case r.live:
		// The answers of a new device grow with every reading, and a sweep reads them again.
		return a.rows >= 2*traits.Checked
	}
	return !traits.isChecked(a.rows)
}

// mayCapEachSeries reports whether one of an answer's several series is the longest yet.
// Where each has a cap of its own, the slower ones hide that it is cut.
func (r *run) mayCapEachSeries(a *answer, traits Traits) bool {
	longest := a.longestSeries
	switch {
	case len(a.series) < 2 || longest < max(traits.SeriesRows, fewestCapped):
		return false
	case longest == traits.CheckedSeries:
		return a.window.length() > traits.CheckedWindow*5/4
	}
	return !r.live || longest >= 2*traits.CheckedSeries || traits.Cuts()
}

// mayBeThinned reports whether an answer may have fewer rows for a long window than
// a short one would bring: they lie further apart than the device's period or, while
// that is not known, no window so long has been found to be served in full.
func (r *run) mayBeThinned(a *answer, traits Traits) bool {
	inside, known := a.within(a.window), r.query.Grid
	if len(inside) < fewestCapped || inside[0] == inside[len(inside)-1] || !r.ends.from || !r.ends.to {
		return false
	}
	if !known.Learned {
		return a.window.length() > traits.Sampled*5/4 || traits.Limits.Range > 0 && a.rows > traits.MostRows/2
	}
	for i := 1; i < len(inside); i++ {
		if gap := inside[i] - inside[i-1]; gap > 0 && gap < known.Period.Milliseconds()*3/2 {
			return false
		}
	}
	return true
}

// mayPageWithGaps reports whether an answer's numbered pages are shorter than the
// limit, by which the platform may still count where the next one starts.
func (r *run) mayPageWithGaps(a *answer) bool { return r.pager.numbered && r.config.Limit > a.pageRows }

// fringeWindow returns the probe for a fringe. It takes in the outermost row, so that
// an empty answer shows as a fault, unless that row alone may fill the cap.
func (r *run) fringeWindow(a *answer, e fringe, several bool) span {
	if len(a.times) == 0 {
		return a.window
	}
	rows := a.extent()
	switch {
	case e.atStart && several && r.scale.ceil(rows.from).Before(a.window.to):
		return span{a.window.from, r.past(rows.from)}
	case e.atStart:
		return span{a.window.from, r.scale.floor(rows.from.Add(-time.Millisecond))}
	case several && r.scale.floor(rows.to).After(a.window.from):
		return span{rows.to, a.window.to}
	}
	return span{earlier(r.grid.Ceil(r.scale.next(rows.to)), e.to), a.window.to}
}

// partsOf divides an empty stretch that is longer than the platform is known to
// serve, newest part first. Where it has never sent two rows, short parts lead.
func (r *run) partsOf(fringe span, a *answer, traits Traits) (parts []span) {
	const periods = 4
	if !r.ends.from || r.stepsByUnit(traits) || fringe.length() <= traits.Range {
		return nil
	}
	if short := periods * r.grid.Period; traits.Range == 0 && a.rows == 0 && fringe.length() > 4*short {
		for _, end := range []time.Time{fringe.to, fringe.from.Add(fringe.length() / 2)} {
			parts = append(parts, span{r.grid.Floor(end.Add(-short)), end})
		}
	}
	length := max(traits.Trusted()-r.grid.Period-r.unit, r.cell())
	if r.scale.isCoarse() {
		length = max(traits.Trusted().Truncate(r.unit), r.unit)
	}
	for end := r.scale.ceil(fringe.to); fringe.length() > traits.Trusted() && end.After(fringe.from); end = end.Add(-length) {
		from := later(end.Add(-length), fringe.from)
		if !r.scale.isCoarse() {
			from = r.grid.Floor(from)
		}
		parts = append(parts, span{from, r.past(end)})
	}
	if traits.Limits.Range == 0 {
		r.traits.update(func(t *Traits) {
			parts = parts[:min(len(parts), max(0, mostEmptyParts-t.EmptyParts))]
			t.EmptyParts += len(parts)
		})
	}
	return parts
}

func (r *run) isSameRequest(a, b span) bool {
	return (!r.ends.from || a.from.Equal(b.from)) && (!r.ends.to || r.scale.ceil(a.to).Equal(r.scale.ceil(b.to)))
}
