package fetch

import (
	"fmt"
	"slices"
	"time"
)

// fewestCapped is the least number of rows that is taken for a cap without evidence.
const fewestCapped = 10

// noteDoubts notes the ranges that the largest answer yet may lack, where no request can find out.
func (r *run) noteDoubts(a *answer, fringes []fringe, blurred bool) {
	pagesWork := a.paged && !a.stuck
	// Of a few rows, only a steady run that stops in the middle of a day is suspect.
	few := a.rows < fewestCapped && (blurred || !r.scale.isCoarse() || !isSteady(a.times))
	if few || pagesWork && (!r.scale.isCoarse() || !r.mayPageWithGaps(a)) {
		return
	}
	doubt := func(missed span, cause string) {
		r.miss(a.devices, missed, a.rows, fmt.Sprintf("%d rows may be the platform's cap, and %s", a.rows, cause))
	}
	switch {
	case r.ends == ends{}:
		if a.stuck {
			doubt(span{to: r.now}, "page 2 repeats page 1: check the paging")
		}
	case blurred:
		for _, fringe := range fringes {
			if fringe.atStart || !a.newestFirst && fringe.length() > r.grid.Overhead() {
				doubt(
					fringe.span,
					"it sends the same rows whatever the window: check {from}, {to}, time_format and timezone",
				)
			}
		}
	case len(a.times) == 0:
	case r.scale.isCoarse() && r.scale.next(a.extent().from).Compare(a.extent().to) >= 0:
		missed := a.part
		if r.ends.from && r.ends.to {
			missed = r.round(a.extent())
		}
		doubt(missed, "the window cannot be made shorter to ask for the rest: configure paging, or a finer time_format")
		r.missing[len(r.missing)-1].onlyIfDoubted = true
		if r.looksCut(a) {
			r.traits.update(func(t *Traits) { t.Doubted = a.rows })
		}
	case !r.ends.to && a.newestFirst && len(fringes) > 0 && fringes[0].atStart && !r.stepsByUnit(r.traits.get()):
		doubt(fringes[0].span, "it sends its newest first: the request needs {to} or paging to ask for older ones")
	}
}

// looksCut reports whether rows that lie in one day, or whatever else requests count
// in, stop further from one of its ends than they lie apart, as they would under a cap.
func (r *run) looksCut(a *answer) bool {
	rows, slack := a.extent(), r.grid.Period
	unit := span{r.scale.floor(rows.from), r.scale.next(rows.from)}
	var outage time.Duration // The longest gap says nothing of how far apart rows usually are.
	for i := 1; i < len(a.times); i++ {
		gap := time.Duration(a.times[i]-a.times[i-1]) * time.Millisecond
		slack, outage = max(slack, min(gap, outage)), max(gap, outage)
	}
	open, daily := unit.to.After(r.now), r.unit <= day
	if !a.newestFirst && !daily {
		unit.from = later(unit.from, r.query.From)
	}
	startsLate := rows.from.Sub(unit.from) > slack
	if open {
		unit.to, slack = r.now, r.grid.Overhead()
	}
	endsEarly := unit.to.Sub(rows.to) > slack
	switch {
	case a.ragged:
		return true
	case !daily:
		return startsLate || endsEarly
	case open: // A device may have been installed today.
		return endsEarly && !startsLate
	}
	return startsLate != endsEarly // One that reports only by day leaves room at both ends.
}

// isSteady reports whether there are several times, all equally far apart.
func isSteady(times []int64) bool {
	for i := 2; i < len(times); i++ {
		if times[i]-times[i-1] != times[1]-times[0] {
			return false
		}
	}
	return len(times) > 2 && times[1] > times[0]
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
