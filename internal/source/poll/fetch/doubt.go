package fetch

import (
	"fmt"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/format/template"
)

// fewestCapped is the least number of rows that is taken for a cap without evidence.
const fewestCapped = 10

// noteDoubts notes the ranges that the largest answer yet may lack, where no
// request can find out. A limit that the user states, and does not ask for, settles it.
func (r *run) noteDoubts(a *answer, edges []edge, blurred bool) {
	stated := r.config.Limit > a.rows && !r.blueprint.Uses(template.Limit)
	pagesWork := a.paged && !a.stuck
	if a.rows < fewestCapped || stated || pagesWork && !(r.scale.isCoarse() && r.mayPageWithGaps(a)) {
		return
	}
	doubt := func(missed span, cause string) {
		r.miss(a.devices, missed, a.rows, fmt.Sprintf("%s. If %d rows are not the platform's cap, give its cap as limit", cause, a.rows))
	}
	switch {
	case r.ends == ends{}:
		if a.stuck {
			doubt(span{to: r.now}, "page 2 repeats page 1: check the paging")
		}
	case blurred:
		for _, edge := range edges {
			if edge.atStart || !a.newestFirst && edge.length() > r.grid.Overhead() {
				doubt(edge.span, "the platform sends the same rows whatever the window: check {from}, {to}, time_format and timezone")
			}
		}
	case len(a.times) == 0:
	case r.scale.isCoarse() && r.looksCut(a):
		missed := a.part
		if r.ends.from && r.ends.to {
			missed = r.round(a.extent())
		}
		doubt(missed, "the window cannot be made shorter to ask for the rest: configure paging, or a finer time_format")
	case !r.ends.to && a.newestFirst && len(edges) > 0 && edges[0].atStart && !r.stepsByUnit(r.traits.get()):
		doubt(edges[0].span, "the platform sends its newest rows first, and the request has no {to} or paging to ask for older ones with")
	}
}

// looksCut reports whether an answer's rows lie in one day, or whatever else its
// requests count in, and stop further from one of its ends than they lie apart.
// So does any other answer of that size, from then on.
func (r *run) looksCut(a *answer) bool {
	rows, slack := a.extent(), r.grid.Period
	unit := span{r.scale.floor(rows.from), r.scale.next(rows.from)}
	if rows.to.After(unit.to) {
		return false
	}
	var outage time.Duration // The longest gap says nothing of how far apart rows usually are.
	for i := 1; i < len(a.times); i++ {
		gap := time.Duration(a.times[i]-a.times[i-1]) * time.Millisecond
		slack, outage = max(slack, min(gap, outage)), max(gap, outage)
	}
	if !a.newestFirst {
		unit.from = later(unit.from, r.query.From) // Most likely that is when the device began.
	}
	cut := a.ragged || rows.from.Sub(unit.from) > slack
	if unit.to.After(r.now) {
		unit.to, slack = r.now, r.grid.Overhead()
	}
	cut = cut || unit.to.Sub(rows.to) > slack
	return a.rows == r.traits.update(func(t *Traits) {
		if cut {
			t.Doubted = a.rows
		}
	}).Doubted
}

// isRagged reports whether times come in runs, as they do series by series, of
// which the first or the last is two steps or more short of the others.
func isRagged(times []int64, extent span) bool {
	second := slices.IndexFunc(times, func(t int64) bool { return t != times[0] })
	if second < 0 {
		return false
	}
	ascending := times[0] < times[second]
	turns := func(i int) bool { return times[i-1] != times[i] && times[i-1] < times[i] != ascending }
	firstEnd, lastStart := 1, len(times)-1
	for firstEnd < len(times) && !turns(firstEnd) {
		firstEnd++
	}
	for lastStart > 0 && !turns(lastStart) {
		lastStart--
	}
	if lastStart == 0 {
		return endsInsideATime(times)
	}
	isShort := func(run []int64) bool {
		length := time.Duration(max(run[0]-run[len(run)-1], run[len(run)-1]-run[0])) * time.Millisecond
		return len(run) > 1 && length+2*length/time.Duration(len(run)-1) <= extent.length()
	}
	return isShort(times[:firstEnd]) || isShort(times[lastStart:])
}

// endsInsideATime reports whether ordered rows come in equal numbers for each time,
// except that the first or the last time has fewer.
func endsInsideATime(times []int64) bool {
	var counts []int
	for i, t := range times {
		if i == 0 || t != times[i-1] {
			counts = append(counts, 0)
		}
		counts[len(counts)-1]++
	}
	if len(counts) < 4 {
		return false
	}
	between := counts[1 : len(counts)-1]
	return slices.Min(between) == slices.Max(between) && min(counts[0], counts[len(counts)-1]) < between[0]
}
