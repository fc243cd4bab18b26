package fetch

import (
	"slices"
	"time"
)

// A fetcher looks into this many parts of long, empty stretches a day, unless
// the range is known to have a cap. Past that, such stretches are unproven.
const partsADay = 200

// probes returns the windows whose answers show whether a lacks any row.
func (r *run) probes(a *answer, edges []span, traits Traits, largest bool) (windows []span) {
	if r.ends == (ends{}) {
		return nil
	}
	// No window is asked for twice, except one that has brought nothing.
	asked := []span{a.window}
	add := func(window span) {
		if !r.ends.from {
			window.from = a.window.from
		}
		window = r.round(span{later(window.from, a.window.from), earlier(window.to, a.window.to)})
		if window.from.Before(a.part.to) && window.to.After(a.part.from) && !slices.ContainsFunc(asked, func(other span) bool { return r.isSameRequest(window, other) }) {
			asked = append(asked, window)
		}
	}
	inside, pagedInFull := a.within(a.window), a.pages > 1 && !a.stuck && !r.mayPageWithGaps(a)
	several := len(inside) > 1 && inside[0] < inside[len(inside)-1]
	if several && largest && (!traits.isChecked(a.rows) || a.ragged) && !pagedInFull {
		// Whichever rows a cap drops, each half has room for more of them.
		middle := time.UnixMilli(inside[len(inside)/2])
		add(span{a.window.from, r.past(middle)})
		add(span{middle, a.window.to})
	}
	for _, edge := range edges {
		add(r.edgeWindow(a, edge, several))
	}
	for _, edge := range edges {
		for _, part := range r.partsOf(edge, a, traits) {
			add(part)
		}
	}
	if len(asked) == 1 && len(edges) > 0 && a.rows == 0 {
		return asked
	}
	return asked[1:]
}

// mayPageWithGaps reports whether an answer's numbered pages are shorter than the
// limit, by which the platform may still count where the next one starts.
func (r *run) mayPageWithGaps(a *answer) bool { return r.pager.numbered && r.config.Limit > a.pageRows }

// edgeWindow returns the probe for an edge. It takes in the outermost row, so that
// an empty answer shows as a fault, unless that row alone may fill the cap.
func (r *run) edgeWindow(a *answer, edge span, several bool) span {
	switch {
	case edge.equal(a.part):
		return a.window
	case edge.from.Equal(a.part.from) && several && r.scale.ceil(edge.to).Before(a.window.to):
		return span{a.window.from, r.past(edge.to)}
	case edge.from.Equal(a.part.from):
		return span{a.window.from, r.scale.floor(edge.to.Add(-time.Millisecond))}
	case several && r.scale.floor(edge.from).After(a.window.from):
		return span{edge.from, a.window.to}
	}
	return span{earlier(r.grid.Ceil(r.scale.next(edge.from)), edge.to), a.window.to}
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
