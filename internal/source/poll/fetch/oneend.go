package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/reading"
)

// advance completes a full answer where requests have one end, by asking again
// from its furthest row.
func (r *run) advance(w *walk, a *answer, last bool) (done bool, err error) {
	stops := fmt.Sprintf("the platform stops at %d rows, and ", a.rows)
	inside := a.within(span{a.window.from, r.now})
	if r.ends.to {
		inside = a.within(span{to: a.window.to})
	}
	if r.ends.to && len(inside) == 0 && r.scale.isCoarse() {
		return r.skip(w, a, a.window.to, last) // The day that {to} names has filled the answer.
	}
	if r.ends == (ends{}) || len(inside) == 0 {
		cause := errors.New(
			stops + "the request has no {from} and {to} to ask for the rest with: add them, or configure paging",
		)
		return true, errors.Join(r.flush(a, true), cmp.Or(a.stuckErr, cause))
	}
	furthest := time.UnixMilli(inside[len(inside)-1])
	next := span{furthest.Add(-r.scale.step), w.left.to}
	switch {
	case r.ends.to:
		furthest = time.UnixMilli(inside[0])
		next = span{w.left.from, furthest}
	case r.scale.isCoarse():
		next.from = furthest
	}
	if !r.ends.to && a.newestFirst && !r.stepsByUnit(r.traits.get()) {
		r.miss(a.devices, span{a.part.from, a.extent().from}, 0,
			stops+"sends its newest first: the request needs {to} or paging to ask for older ones")
		return true, r.keepCut(a, last)
	}
	if !r.getsFurther(a, next) {
		r.fit = exact
	}
	if !r.getsFurther(a, next) {
		return r.skip(w, a, furthest, last)
	}
	// The cap may have fallen among the rows of the furthest time.
	a.last.unwanted = append(a.last.unwanted, func(row reading.Reading) bool {
		return row.Time.UnixMilli() == furthest.UnixMilli()
	})
	w.left = span{earlier(next.from, w.left.to), next.to}
	w.length = w.left.length()
	return false, r.emitReply(a, Page{Closes: true})
}

// getsFurther reports whether the request for next would leave out some of a's rows.
func (r *run) getsFurther(a *answer, next span) bool {
	window, rows := r.frame(next).window, a.extent()
	if r.ends.to {
		return window.to.Before(rows.to) && window.to.Before(a.window.to)
	}
	return window.from.After(rows.from) && window.from.After(a.window.from)
}

// skip passes the one time, or day, that fills the answers of a request with one end.
func (r *run) skip(w *walk, a *answer, at time.Time, last bool) (done bool, err error) {
	passed := span{r.scale.floor(at), r.scale.next(at)}
	r.fit = exact
	switch {
	case r.ends.to && r.scale.isCoarse():
		passed.from = r.scale.floor(earlier(at, a.window.to.Add(-time.Millisecond)))
	case r.ends.to:
		passed.from = earlier(passed.from, a.window.to).Add(-2 * r.scale.step)
	}
	done = w.pass(passed)
	w.length = w.left.length()
	if a.rows == 1 {
		return done, r.emitReply(a, Page{Closes: true, Last: last && done})
	}
	r.miss(a.devices, passed, 0, fmt.Sprintf(
		"the platform stops at %d rows, and the request cannot ask for fewer: configure paging, or a finer time_format",
		a.rows,
	))
	return done, r.keepCut(a, last && done)
}

// reach returns the time up to which a whole answer without {to} has every row.
func (r *run) reach(a *answer) time.Time {
	if r.ends.to || len(a.times) == 0 || a.newestFirst || a.rows >= r.traits.get().MostRows {
		return time.Time{}
	}
	return r.scale.floor(a.extent().to)
}
