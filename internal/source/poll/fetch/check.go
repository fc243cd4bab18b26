package fetch

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/outbound"
)

// A verdict says what an answer is worth.
type verdict int

const (
	// whole answers hold every row of their part, or no request can show otherwise.
	whole verdict = iota
	tooFull
	tooLong
	// outdated answers lack rows that the same request now brings.
	outdated
)

// check finds out whether an answer is whole. It is if the platform has given
// larger ones, and its rows reach both edges. Otherwise narrower requests, called
// probes, look for rows that it lacks. What they show is remembered.
func (r *run) check(a *answer) (verdict, error) {
	if skipped, err := r.skippedFirstPage(a); err != nil || skipped {
		return outdated, err
	}
	traits := r.traits.get()
	if r.isFull(a, traits) {
		if r.passesOpenEnd(a) {
			return whole, nil
		}
		return tooFull, nil
	}
	// Were a cap so low, the backfill would have shown it, or it would drop the newest reading known.
	few := r.live && a.rows < fewestCapped && !r.lacksNewestKnown(a)
	largest := a.rows > 0 && a.rows >= traits.MostRows && !few
	fringes := r.uncovered(a, traits, largest)
	blurred := len(a.times) > 0 && a.extent().length() < traits.Limits.Blur
	var windows []span
	checked := r.ends == ends{}
	if !blurred && !checked {
		windows, checked = r.probes(a, fringes, traits, largest)
	}
	for i, window := range windows {
		probe, err := r.probe(a, window)
		if isRefusal(err) {
			checked = false
			continue
		} else if err != nil {
			return whole, fmt.Errorf("ask for part of the window again, to see that no row is missing: %w", err)
		}
		if a.lacksRowsOf(probe) {
			return r.explain(a, probe, largest)
		}
		if r.findInclusiveEnd(probe) {
			return outdated, nil
		}
		// A probe that is as large as the answer may have met the same cap.
		checked = checked && probe.rows < a.rows
		blurred = r.ignoresWindow(a, probe) || blurred && slices.Equal(a.times, probe.times)
		if blurred && i > len(fringes) {
			break
		}
	}
	r.noteWhole(a, checked || a.rows < fewestCapped && len(windows) > 0, blurred)
	if !r.live && r.ends.from && !blurred && !r.stepsByUnit(traits) {
		r.traits.update(func(t *Traits) {
			long := slices.ContainsFunc(fringes, func(e fringe) bool { return e.length() > t.Range })
			t.UnprovenEmpty = t.UnprovenEmpty || long && t.Limits.Range == 0
		})
	}
	if largest {
		r.noteDoubts(a, fringes, blurred)
	}
	return whole, nil
}

// isRefusal reports whether a working platform has turned down a request as such,
// as some do for a window that is short, empty or too far back.
func isRefusal(err error) bool {
	status, ok := errors.AsType[*outbound.StatusError](err)
	return ok && slices.Contains([]int{
		http.StatusBadRequest,
		http.StatusNotFound,
		http.StatusRequestedRangeNotSatisfiable,
		http.StatusUnprocessableEntity,
	}, status.Status) && !errors.Is(err, outbound.ErrLogin)
}

// isFull reports whether an answer has reached a cap that is known.
func (r *run) isFull(a *answer, traits Traits) bool {
	return a.stuckErr != nil && (r.ends == ends{} || r.pager.more != nil) ||
		r.config.Limit > 0 && a.pageRows >= r.config.Limit && (!a.paged || a.stuckErr != nil) ||
		traits.Limits.Rows > 0 && a.rows >= traits.Limits.Rows
}

// passesOpenEnd reports whether a request with one end has brought rows from
// beyond the other end of its part, so that its cap fell outside.
func (r *run) passesOpenEnd(a *answer) bool {
	switch {
	case len(a.times) == 0:
		return false
	case r.ends == ends{to: true}:
		return a.extent().from.Before(a.part.from)
	case r.ends == ends{from: true} && a.newestFirst:
		return a.extent().from.Before(a.part.from)
	case r.ends == ends{from: true}:
		return !a.open && a.extent().to.After(a.part.to)
	}
	return false
}

// probe asks for a window, and keeps none of its rows. If it comes back empty
// where a has rows, that was a passing fault, and it is asked for once more.
func (r *run) probe(a *answer, window span) (*answer, error) {
	asked := frame{part: window, window: window, open: window.to.Equal(r.now)}
	probe, err := r.ask(a.devices, asked, false)
	if err == nil && probe.rows == 0 && len(a.within(span{window.from, window.to.Add(-time.Millisecond)})) > 0 {
		return r.ask(a.devices, asked, false)
	}
	return probe, err
}

// explain finds out why an answer lacks rows that a probe has. They may have
// appeared in between, or the platform had a passing fault; else it has a cap.
func (r *run) explain(a, probe *answer, largest bool) (verdict, error) {
	again, err := r.ask(a.devices, a.frame, false)
	if err != nil || !again.lacksRowsOf(probe) || again.rows > a.rows {
		return outdated, err
	}
	length, traits := a.window.length(), r.traits.get()
	byRows := largest && a.rows >= traits.MostRows && !r.holdsWholeUnits(a) || length <= traits.Range
	// An answer that lacks times between its rows has been thinned, or cut series by series.
	if a.rows > 0 && (byRows && !a.skipsTimesOf(probe) || !r.ends.from) {
		r.traits.update(func(t *Traits) { t.noteRowCap(a, a.pages == 1 || r.mayPageWithGaps(a)) })
		return tooFull, nil
	}
	r.traits.update(func(t *Traits) { t.noteRangeCap(length) })
	return tooLong, nil
}

// holdsWholeUnits reports whether an answer's rows start and end with a day, or
// whatever else its requests count in, as they would under a cap on the range.
func (r *run) holdsWholeUnits(a *answer) bool {
	if !r.scale.isCoarse() || len(a.times) < 2 || r.grid.Period >= r.scale.step {
		return false
	}
	rows := a.extent()
	return rows.from.Sub(r.scale.floor(rows.from)) <= r.grid.Period &&
		r.scale.ceil(rows.to).Sub(rows.to) <= r.grid.Period
}

// findInclusiveEnd reports whether it has just found out that the platform includes
// the date of {to}, so that each request can ask for a day less. Rows from beyond a
// window suggest it, and a window that ends on the date that it starts proves it.
func (r *run) findInclusiveEnd(a *answer) bool {
	if !r.scale.isCoarse() || r.inclusiveEnd || !r.ends.from || !r.ends.to || len(a.times) == 0 {
		return false
	}
	if !a.extent().to.After(a.window.to) && !r.isFull(a, r.traits.get()) {
		return false
	}
	middle := time.UnixMilli(a.times[len(a.times)/2])
	one := span{r.scale.floor(middle), r.scale.next(middle)}
	r.inclusiveEnd = true
	probe, err := r.ask(a.devices, frame{part: one, window: one}, false)
	r.inclusiveEnd = err == nil && len(probe.times) > 0 && probe.extent().length() > 0 && !r.ignoresWindow(a, probe)
	if r.inclusiveEnd {
		r.traits.update(func(t *Traits) { t.InclusiveEnd = true })
	}
	return r.inclusiveEnd
}

// ignoresWindow reports whether a probe has brought the very rows of a, though
// its window leaves some of them out.
func (r *run) ignoresWindow(a, probe *answer) bool {
	if len(a.times) == 0 || !slices.Equal(a.times, probe.times) {
		return false
	}
	rows, slack := a.extent(), r.grid.Margin()+r.unit
	return r.ends.from && probe.window.from.Sub(rows.from) > slack || r.ends.to && rows.to.Sub(probe.window.to) > slack
}

func (r *run) noteWhole(a *answer, checked, blurred bool) {
	r.traits.update(func(t *Traits) {
		if checked && a.longestSeries >= t.SeriesRows {
			t.CheckedSeries, t.CheckedWindow = a.longestSeries, a.window.length()
		}
		if len(a.times) >= fewestCapped {
			t.Sampled = max(t.Sampled, a.window.length())
		}
		if checked && a.rows >= t.MostRows && (!t.isChecked(a.rows) || a.ragged && !t.CheckedRagged) {
			t.Checked, t.CheckedRagged, t.CheckedAt = a.rows, a.ragged, time.Now().UTC()
		}
		if blurred && a.extent().length() >= t.Limits.Blur {
			t.Limits.Blur, t.Limits.FoundAt = a.extent().length()+r.grid.Period+time.Millisecond, time.Now().UTC()
		}
	})
}
