package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"
)

const (
	// fill is how much of a cap a narrowed window aims to use.
	fill = 0.9
	// mostOutdated is how often in a row an answer may turn out to be outdated.
	mostOutdated = 4
)

// cover fetches a range in pieces that are no longer than the platform serves.
// With last set, it ends the query.
func (r *run) cover(devices []Device, left span, last bool) error {
	for {
		piece := r.first(left, r.longest()).part
		ends := !piece.to.Before(left.to)
		piece = span{left.from, earlier(piece.to, left.to)}
		reached, err := r.walk(devices, piece, last && ends)
		if err != nil || ends {
			return err
		}
		left.from = earlier(later(piece.to, reached), left.to)
	}
}

// longest returns the longest window that a request may have.
func (r *run) longest() time.Duration {
	const unlimited = time.Duration(math.MaxInt64)
	traits := r.traits.get()
	switch {
	case !r.ends.from:
		return unlimited
	case r.stepsByUnit(traits):
		return r.unit
	}
	return min(cmp.Or(r.config.Window.Std(), unlimited), cmp.Or(traits.Longest(), unlimited))
}

// stepsByUnit reports whether a request names one day or month, and has no end.
// That holds until an answer has had rows from beyond it.
func (r *run) stepsByUnit(traits Traits) bool {
	return r.ends == ends{from: true} && r.scale.step >= time.Hour && traits.Range <= r.unit+time.Hour
}

// A walk goes through a piece in parts, each small enough to come back short of
// the cap on rows. Only that proves a part whole: a full answer may have lost its
// oldest rows, its newest, or a whole series.
type walk struct {
	// left is what has yet to be fetched, and the next part is length long at one of its ends.
	left     span
	length   time.Duration
	backward bool
}

func (w *walk) part() span {
	if w.backward {
		return span{later(w.left.from, w.left.to.Add(-w.length)), w.left.to}
	}
	return span{w.left.from, earlier(w.left.to, w.left.from.Add(w.length))}
}

// pass takes a part off what is left, and reports whether that was all.
func (w *walk) pass(part span) (done bool) {
	if w.backward {
		w.left.to = part.from
	} else {
		w.left.from = part.to
	}
	return w.left.length() <= 0
}

// walk fetches a piece. It returns how far a request without {to} has reached.
func (r *run) walk(devices []Device, piece span, last bool) (reached time.Time, err error) {
	w := walk{left: piece, length: piece.length(), backward: r.ends == ends{to: true}}
	for failures, fit := 0, r.fit; ; {
		asked := r.trimmed(r.frame(w.part()), r.longest())
		stepped := r.stepsByUnit(r.traits.get())
		a, err := r.ask(devices, asked, true)
		if err == nil && stepped && !r.stepsByUnit(r.traits.get()) {
			r.fit = padded
			err = cmp.Or(r.abandon(a), errTooNarrow)
		}
		if isRefusal(err) && r.earliest.IsZero() && asked.window.from.Before(r.scale.floor(r.query.From)) {
			r.earliest = r.query.From // The margin may reach further back than the platform allows.
			continue
		}
		if errors.Is(err, errTooNarrow) {
			return reached, r.cover(devices, w.left, last)
		} else if err != nil {
			return reached, err
		}
		found, err := r.check(a)
		if err != nil {
			return reached, errors.Join(r.flush(a, true), err)
		}
		if found == whole {
			done := w.pass(a.part)
			if err := r.emitReply(a, Page{Closes: true, Last: last && done}); err != nil || done {
				return r.reach(a), err
			}
			w.length, failures = r.nextLength(&w, a), 0
			continue
		}
		// The live query's cursor would pass whatever the further requests miss.
		r.live = r.live && found == outdated
		if found == tooFull && r.ends != (ends{true, true}) {
			done, err := r.advance(&w, a, last)
			if err != nil || done {
				return reached, err
			}
			continue
		}
		if err := r.abandon(a); err != nil {
			return reached, err
		}
		switch {
		case found == outdated:
			failures++
			if failures == mostOutdated {
				return reached, errors.New(
					"the platform leaves out other rows each time that it is asked for the same window",
				)
			}
		case found == tooLong && a.window.length() > r.unit+r.unit/24:
			return reached, r.cover(devices, w.left, last)
		case r.narrow(&w, a):
		case len(devices) > 1:
			r.fit = fit
			half := len(devices) / 2
			if err := r.cover(devices[:half], w.left, false); err != nil {
				return reached, err
			}
			return reached, r.cover(devices[half:], w.left, last)
		default:
			if r.findInclusiveEnd(a) {
				continue
			}
			done, err := r.giveUp(&w, a, last)
			if err != nil || done {
				return reached, err
			}
		}
	}
}

// abandon closes the pages that were emitted of an answer that is asked for again.
func (r *run) abandon(a *answer) error {
	if a.pages < 2 {
		return nil
	}
	return r.emitReply(a, Page{Closes: true})
}

// nextLength returns the length of part that should fill most of the cap, going by a whole answer.
func (r *run) nextLength(w *walk, a *answer) time.Duration {
	inside := a.within(a.window)
	limit := cmp.Or(r.traits.get().Limits.Rows, r.config.Limit)
	if len(inside) < 2 || inside[0] == inside[len(inside)-1] || limit == 0 {
		return w.left.length()
	}
	// The rows may have begun only in the middle of the part.
	covered := a.window.to.Sub(time.UnixMilli(inside[0]))
	if w.backward {
		covered = time.UnixMilli(inside[len(inside)-1]).Sub(a.window.from)
	}
	window := min(
		float64(covered)*fill*float64(limit)/float64(len(inside)), float64(2*w.left.length()+a.window.length()),
	)
	if r.fit != padded {
		return max(time.Duration(window).Truncate(r.cell())-r.cell()/2, time.Millisecond)
	}
	return max(time.Duration(window)-(a.window.length()-a.part.length()), r.cell())
}

// narrow makes the next request smaller than the one that was too full, and
// reports whether there is such a request. The walk starts where the rows are,
// so that they show where to cut.
func (r *run) narrow(w *walk, a *answer) bool {
	part := w.part()
	length := part.length() / 2
	if inside := a.within(a.window); len(inside) > 0 {
		first, last := time.UnixMilli(inside[0]), time.UnixMilli(inside[len(inside)-1])
		if part.equal(w.left) {
			w.backward = first.Sub(part.from) > part.to.Sub(last)
		}
		kept := int(fill * float64(len(inside)))
		seen := time.UnixMilli(inside[kept]).Sub(a.window.from)
		if w.backward {
			seen = a.window.to.Sub(time.UnixMilli(inside[len(inside)-1-kept]))
		}
		// A cut that would gain little, as when rows come series by series, halves the part.
		if seen < a.window.length()/10*9 {
			length = min(seen-(a.window.length()-part.length()), part.length()/10*9)
		}
	}
	for {
		// Without margins, the least part grows to fill one cell.
		least := time.Millisecond
		if r.fit == padded {
			least = r.cell()
		}
		w.length = max(length.Truncate(time.Millisecond), least)
		if r.frame(w.part()).window.length() < a.window.length() {
			return true
		}
		switch {
		case length > least:
			length /= 2
		case r.fit < exact:
			r.fit++
		default:
			return false
		}
	}
}

// giveUp passes the least part that a request can name, whose answer is still too full.
func (r *run) giveUp(w *walk, a *answer, last bool) (done bool, err error) {
	done = w.pass(a.part)
	w.length = w.left.length()
	if a.rows == 1 {
		return done, r.emitReply(a, Page{Closes: true, Last: last && done})
	}
	cause := "the window cannot be made shorter: configure paging, or a finer time_format"
	switch inside := a.within(span{a.window.from.Add(-r.unit), a.window.to.Add(r.unit)}); {
	case len(inside) < len(a.times)/2:
		// No other part would fare better.
		a.part, done = span{earlier(a.part.from, w.left.from), later(a.part.to, w.left.to)}, true
		cause = "most lie outside the window asked for: check time_format and timezone, or configure paging"
	case a.stuck || r.traits.get().Limits.NoPaging && a.paged:
		cause = "further pages repeat the first: check the paging"
	}
	r.miss(a.devices, a.part, 0, fmt.Sprintf("the platform stops at %d rows, and %s", a.rows, cause))
	return done, r.keepCut(a, last && done)
}
