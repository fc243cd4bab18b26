package fetch

import (
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/template"
)

// fewestCapped is the least number of rows that is taken for a cap without evidence.
const fewestCapped = 10

// noteDoubts notes the ranges that the largest answer yet may lack, where no
// request can find out. A limit that the user states, and does not ask for, settles it.
func (r *run) noteDoubts(a *answer, edges []span, blurred bool) {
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
			if edge.from.Equal(a.part.from) || !a.newestFirst && edge.length() > r.grid.Overhead() {
				doubt(edge, "the platform sends the same rows whatever the window: check {from}, {to}, time_format and timezone")
			}
		}
	case len(a.times) == 0:
	case r.scale.isCoarse() && r.looksCut(a):
		first := r.scale.floor(a.extent().from)
		doubt(span{first, earlier(r.scale.next(first), r.now)},
			"the window cannot be made shorter to ask for the rest: configure paging, or a finer time_format")
	case !r.ends.to && a.newestFirst && len(edges) > 0 && edges[0].from.Equal(a.part.from) && !r.stepsByUnit(r.traits.get()):
		doubt(edges[0], "the platform sends its newest rows first, and the request has no {to} or paging to ask for older ones with")
	}
}

// looksCut reports whether an answer's rows lie in one day, or whatever else its
// requests count in, and stop short of one of its ends as they would under a cap.
func (r *run) looksCut(a *answer) bool {
	rows, slack := a.extent(), r.grid.Period
	unit := span{r.scale.floor(rows.from), r.scale.next(rows.from)}
	if rows.to.After(unit.to) {
		return false
	}
	startsLate := rows.from.Sub(unit.from) > slack
	if unit.to.After(r.now) {
		unit.to, slack = r.now, r.grid.Overhead()
	}
	return a.ragged || startsLate != (unit.to.Sub(rows.to) > slack)
}

// isRagged reports whether times come in runs, as they do series by series, of
// which the first or the last is two steps or more short of the others.
func isRagged(times []int64, extent span) bool {
	if len(times) < 3 {
		return false
	}
	ascending := times[0] < times[1]
	turns := func(i int) bool { return times[i-1] != times[i] && times[i-1] < times[i] != ascending }
	firstEnd, lastStart := 1, len(times)-1
	for firstEnd < len(times) && !turns(firstEnd) {
		firstEnd++
	}
	for lastStart > 0 && !turns(lastStart) {
		lastStart--
	}
	isShort := func(run []int64) bool {
		length := time.Duration(max(run[0]-run[len(run)-1], run[len(run)-1]-run[0])) * time.Millisecond
		return len(run) > 1 && length+2*length/time.Duration(len(run)-1) <= extent.length()
	}
	return isShort(times[:firstEnd]) || isShort(times[lastStart:])
}
