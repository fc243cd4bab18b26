package fetch

import (
	"slices"
	"time"
)

// A fetcher looks into this many parts of long, empty stretches a day, unless
// the range is known to have a cap. Past that, such stretches are unproven.
const partsADay = 200

// probes returns the windows whose answers show whether a lacks any row. The
// first two are its halves, if halved is set.
func (r *run) probes(a *answer, edges []edge, traits Traits, largest bool) (windows []span, halved bool) {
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
	if several && largest && r.needsHalving(a, traits) {
		// Whichever rows a cap drops, each half has room for more of them.
		middle := r.scale.floor(time.UnixMilli(inside[len(inside)/2]))
		if !middle.After(a.window.from) {
			middle = r.scale.next(middle)
		}
		add(span{middle, a.window.to})
		add(span{a.window.from, r.past(middle)})
		halved = len(asked) == 3 || len(asked) == 2 && r.ends.from != r.ends.to
	}
	for _, edge := range edges {
		add(r.edgeWindow(a, edge, several))
	}
	for _, edge := range edges {
		for _, part := range r.partsOf(edge.span, a, traits) {
			add(part)
		}
	}
	if len(edges) > 0 && a.rows == 0 {
		return asked, false // An empty answer may be a passing fault.
	}
	return asked[1:], halved
}

// needsHalving reports whether the largest answer yet may lack rows away from its edges.
func (r *run) needsHalving(a *answer, traits Traits) bool {
	switch {
	case a.pages > 1 && !a.stuck && !r.mayPageWithGaps(a):
		return false
	case a.ragged:
		return !traits.isChecked(a.rows) || !traits.CheckedRagged
	case r.live:
		// The answers of a new device grow with every reading, and a sweep reads them again.
		return a.rows >= 2*traits.Checked
	}
	return !traits.isChecked(a.rows)
}

// mayPageWithGaps reports whether an answer's numbered pages are shorter than the
// limit, by which the platform may still count where the next one starts.
func (r *run) mayPageWithGaps(a *answer) bool { return r.pager.numbered && r.config.Limit > a.pageRows }

// edgeWindow returns the probe for an edge. It takes in the outermost row, so that
// an empty answer shows as a fault, unless that row alone may fill the cap.
func (r *run) edgeWindow(a *answer, e edge, several bool) span {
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
// serve, newest part first. Where it has never sent two rows, a short part leads.
func (r *run) partsOf(edge span, a *answer, traits Traits) (parts []span) {
	const periods = 4
	if !r.ends.from || r.stepsByUnit(traits) {
		return nil
	}
	if short := periods * r.grid.Period; traits.Range == 0 && a.rows == 0 && a.open && edge.length() > 2*short {
		parts = append(parts, span{r.grid.Floor(edge.to.Add(-short)), edge.to})
	}
	length := max(traits.Trusted()-r.grid.Period-r.unit, r.cell())
	if r.scale.isCoarse() {
		length = max(traits.Trusted().Truncate(r.unit), r.unit)
	}
	count := int((edge.length()-1)/length) + 1
	if edge.length() <= traits.Trusted() {
		count = 0
	}
	if traits.Limits.Range == 0 && !r.allowance.AllowN(time.Now(), len(parts)+count) {
		r.traits.update(func(t *Traits) { t.Unproven = true })
		return nil
	}
	for end := r.scale.ceil(edge.to); count > 0 && end.After(edge.from); end = end.Add(-length) {
		from := later(end.Add(-length), edge.from)
		if !r.scale.isCoarse() {
			from = r.grid.Floor(from)
		}
		parts = append(parts, span{from, r.past(end)})
	}
	return parts
}

func (r *run) isSameRequest(a, b span) bool {
	return (!r.ends.from || a.from.Equal(b.from)) && (!r.ends.to || r.scale.ceil(a.to).Equal(r.scale.ceil(b.to)))
}
