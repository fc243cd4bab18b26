package fetch

import (
	"fmt"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/template"
)

// fill is how much of the cap a split window aims to use.
const fill = 0.9

// giveUp ends a window that cannot be narrowed. That is an error, unless the
// cap was only suspected.
func (r *run) giveUp(got *reply, last bool, why string) error {
	suspected := !r.reachesLimit(got)
	if err := r.emit(Page{Batch: got.Batch, sent: got.sent, Closes: suspected, Last: last && suspected}); err != nil || suspected {
		return err
	}
	return fmt.Errorf("a response reached the limit of %d rows and %s", r.blueprint.limit, why)
}

// split walks a window in parts, each small enough to come back short of the
// cap. Only that proves a part complete: a full reply may have lost its oldest
// rows, its newest, or a whole series, whatever its order. The walk follows the
// platform's order, so that a full reply shows where to cut.
func (r *run) split(q Query, got *reply, last bool) error {
	limit := got.sent.Rows
	if r.reachesLimit(got) {
		limit = r.blueprint.limit
	}
	w := walk{Query: q, backward: newestFirst(got), step: r.step}
	total, done := q.To.Sub(q.From), time.Duration(0)
	for end := total; ; {
		offsets, width := w.offsets(got, done, end), end-done
		astray := len(offsets) < len(got.sent.Times)/2
		// A part that cannot be narrowed, under a cap that is only suspected, is taken as it is.
		final := width <= w.step && len(q.Devices) == 1 && !astray && !r.reachesLimit(got)
		switch {
		case got.sent.Rows < limit, final:
			if err := r.emit(Page{Batch: got.Batch, sent: got.sent, Closes: true, Last: last && end == total}); err != nil || end == total {
				return err
			}
			done, end = end, total
			if len(offsets) > 1 && offsets[0] < done {
				ahead := float64(done-offsets[0]) * fill * float64(limit) / float64(len(offsets))
				end = done + max(w.step, time.Duration(min(ahead, float64(total)))).Truncate(w.step)
			}
		case astray:
			r.suspicion.futile.Store(true)
			return r.giveUp(got, last, "most lie outside the window asked for: check time_format and timezone, or configure paging")
		case width <= w.step:
			return r.splitDevices(q, got, w.part(done, end).From, last)
		default:
			// A cut that would gain little, as when rows come series by series, halves the part.
			cut := width / 2
			if len(offsets) > 0 {
				if seen := offsets[int(fill*float64(len(offsets)))] - done; seen < width/10*9 {
					cut = seen
				}
			}
			end = done + max(w.step, cut.Truncate(w.step))
		}
		end = min(end, total)
		var err error
		if got, err = r.get(w.part(done, end), r.pager.start()); err != nil {
			return err
		}
	}
}

// splitDevices asks for each half of the devices, when the least part of a
// window is still too much for all of them.
func (r *run) splitDevices(q Query, got *reply, at time.Time, last bool) error {
	half := len(q.Devices) / 2
	if half == 0 {
		return r.giveUp(got, last, fmt.Sprintf("the window at %s cannot be made shorter: configure paging, or a finer time_format",
			at.UTC().Format(time.RFC3339)))
	}
	if err := r.window(Query{q.Devices[:half], q.From, q.To}, false); err != nil {
		return err
	}
	return r.window(Query{q.Devices[half:], q.From, q.To}, last)
}

// A walk measures a window by offsets from the end where it starts.
type walk struct {
	Query
	backward bool
	step     time.Duration
}

// part returns the query between two offsets. It reaches one step into the
// part before, for platforms that leave out both ends of a window.
func (w walk) part(start, end time.Duration) Query {
	if start > 0 && end-start > 4*w.step {
		start -= w.step
	}
	if w.backward {
		return Query{w.Devices, w.To.Add(-end), w.To.Add(-start)}
	}
	return Query{w.Devices, w.From.Add(start), w.From.Add(end)}
}

// offsets returns, in order, where a reply's rows lie, leaving out those that
// are further from the part asked for than rounding explains.
func (w walk) offsets(got *reply, start, end time.Duration) []time.Duration {
	offsets := make([]time.Duration, 0, len(got.sent.Times))
	for _, at := range got.sent.Times {
		offset := at.Sub(w.From)
		if w.backward {
			offset = w.To.Sub(at)
		}
		if offset >= start-2*w.step && offset <= end+2*w.step {
			offsets = append(offsets, offset)
		}
	}
	slices.Sort(offsets)
	return offsets
}

func newestFirst(got *reply) bool {
	times := got.sent.Times
	return len(times) > 1 && times[0].After(times[len(times)-1])
}

// advance completes a full reply when requests have no {to}, by asking again
// from its newest row.
func (r *run) advance(q Query, got *reply, last bool) (err error) {
	for limit := got.sent.Rows; got.sent.Rows >= limit; {
		var newest time.Time
		for _, t := range got.sent.Times {
			if t.After(newest) && !t.After(q.To) {
				newest = t
			}
		}
		// One step back covers a platform that leaves out rows at {from} itself.
		from := newest.Add(-r.step)
		if !r.Uses(template.From) || newestFirst(got) || !from.After(q.From) {
			return r.giveUp(got, last, "the request has no {from} and {to} to ask for the rest with: add them, or configure paging")
		}
		// The cap may have fallen among the rows of the newest instant.
		got.Readings = slices.DeleteFunc(got.Readings, func(row reading.Reading) bool { return row.Time.Equal(newest) })
		if err := r.emit(Page{Batch: got.Batch, sent: got.sent, Closes: true}); err != nil {
			return err
		}
		q.From = from
		if got, err = r.get(q, r.pager.start()); err != nil {
			return err
		}
	}
	return r.emit(Page{Batch: got.Batch, sent: got.sent, Closes: true, Last: last})
}
