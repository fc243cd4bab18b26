package fetch

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/source/decode"
)

// An answer is all the pages that one frame brings.
type answer struct {
	frame
	devices []Device
	// rows counts those of all pages, and pageRows those of the largest.
	rows, pageRows int
	// pages counts those that brought rows.
	pages int
	// paged is set if the platform has a way to give further pages.
	paged bool
	// times holds those of the rows, in Unix milliseconds and in order.
	times       []int64
	newestFirst bool
	// ragged is set if the rows come series by series, and the first or the last is short.
	ragged bool
	// longestSeries counts the rows of the device and key that has most.
	longestSeries int
	series        map[series]int
	// names holds a hash of each reading's id, while the first page is in question.
	names []uint64
	// stuck is set if paging ended at a page that came before, and is an error
	// if that shows rows to be out of its reach.
	stuck    bool
	stuckErr error
	// last is the one page that has not been emitted. Of a probe's, only the count of rows is kept.
	last *reply
}

// A series is the readings of one device and key.
type series struct{ device, key string }

// errTooNarrow asks for a request to be made again, with the grid that its answer has shown.
var errTooNarrow = errors.New("the margins are too narrow")

// ask follows the pages of a frame. With keep set it emits all but the last.
func (r *run) ask(devices []Device, asked frame, keep bool) (*answer, error) {
	a := &answer{frame: asked, devices: devices}
	traits := r.traits.get()
	if r.pager.doubtsFirst(traits) {
		a.names = []uint64{}
	}
	seen := map[uint64]int{}
	for at, number := r.pager.start(traits), 1; ; number++ {
		got, err := r.get(devices, asked.window, at)
		if err == nil && got.rows == 0 && r.expectsMore(a, traits) {
			got, err = r.get(devices, asked.window, at)
		}
		switch {
		case number > 1 && r.isPastEnd(a, err):
			return r.finish(a), nil
		case number > 1 && err != nil:
			return nil, errors.Join(r.flush(a, keep), fmt.Errorf("page %d: %w", number, err))
		case err != nil:
			return nil, err
		case number == 1 && keep && r.learnGrid(r.ctx, got, asked):
			return nil, errTooNarrow
		}
		a.paged = a.paged || r.pager.pages(got) && !traits.Limits.NoPaging
		if a.paged && got.rows > 0 {
			digest, err := digestOf(r.ctx, got)
			if err != nil {
				return nil, err
			}
			earlier, repeated := seen[digest]
			seen[digest] = number
			if repeated && number == 2 && traits.ZeroIsFirst {
				r.traits.update(func(t *Traits) { t.ZeroIsFirst = false })
				at.page++
				continue
			}
			if repeated {
				a.stuck, a.stuckErr = true, r.pager.judgeRepeat(earlier, number, got.rows)
				return r.finish(a), nil
			}
		}
		if number == 1 || got.rows > 0 {
			if err := r.flush(a, keep); err != nil {
				return nil, err
			}
			if err := a.add(r.ctx, got); err != nil {
				return nil, err
			}
			if keep && r.ends != (ends{}) {
				if err := got.Each(r.ctx, a.countSeries); err != nil {
					return nil, err
				}
			}
			if !keep {
				a.last = &reply{rows: got.rows}
			}
		}
		more := false
		// Without {from}, the pages would go on to the device's first reading.
		passed := r.ends == ends{to: true} && len(got.times) > 0 && got.extent.from.Before(asked.window.from)
		if a.paged && !passed {
			mayBeFull := got.rows >= max(traits.PageRows, a.pageRows) && (number > 1 || !traits.isChecked(got.rows))
			if at, more, err = r.pager.after(r.ctx, at, got, mayBeFull); err != nil {
				return nil, errors.Join(r.flush(a, keep), r.decoder.Explain(err))
			}
		}
		if !more {
			return r.finish(a), nil
		}
	}
}

// expectsMore reports whether an answer's last page was full, so that an empty
// page after it may be a passing fault.
func (r *run) expectsMore(a *answer, traits Traits) bool {
	return a.last != nil && a.last.rows >= max(traits.PageRows, a.pageRows, 1) && !traits.isChecked(a.rows)
}

// isPastEnd accepts a refusal of a page that was only a guess. After a full page,
// that takes a status that says so, or a window whose answer can be checked.
func (r *run) isPastEnd(a *answer, err error) bool {
	if !r.pager.counted || r.pager.more != nil || !isRefusal(err) {
		return false
	}
	status, _ := errors.AsType[*outbound.StatusError](err)
	return status.Status == http.StatusNotFound || status.Status == http.StatusRequestedRangeNotSatisfiable ||
		a.last.rows < r.config.Limit || r.ends.from && r.ends.to
}

// countSeries adds to the rows of each series.
func (a *answer) countSeries(batch decode.Batch) {
	rows := batch.Readings
	if a.series == nil {
		a.series = map[series]int{}
	}
	for start, end := 0, 0; start < len(rows); start = end {
		one := series{rows[start].Device, rows[start].Key}
		for end < len(rows) && rows[end].Device == one.device && rows[end].Key == one.key {
			end++
		}
		a.series[one] += end - start
	}
}

// flush emits the page that an answer holds, as one that more may follow.
func (r *run) flush(a *answer, keep bool) error {
	if !keep || a.last == nil {
		return nil
	}
	return r.emitReply(a, Page{})
}

func (r *run) finish(a *answer) *answer {
	if len(a.times) > 0 {
		a.ragged = isRagged(a.times, span{time.UnixMilli(slices.Min(a.times)), time.UnixMilli(slices.Max(a.times))})
	}
	for _, rows := range a.series {
		a.longestSeries = max(a.longestSeries, rows)
	}
	slices.Sort(a.times)
	r.traits.update(func(t *Traits) { t.noteAnswer(a, r.served(a)) })
	return a
}

// served returns the length of window that an answer shows the platform to serve.
func (r *run) served(a *answer) time.Duration {
	window := a.window
	if !r.ends.to {
		window.to = r.now
	}
	inside := a.within(window)
	if len(inside) == 0 {
		return 0
	}
	if r.ends.to {
		window.from = time.UnixMilli(inside[0])
	}
	return time.UnixMilli(inside[len(inside)-1]).Sub(window.from)
}

func (a *answer) add(ctx context.Context, page *reply) (err error) {
	if len(a.times) > 0 && len(page.times) > 0 {
		a.newestFirst = a.times[0] > page.times[len(page.times)-1]
	} else if len(page.times) > 0 {
		a.newestFirst = page.times[0] > page.times[len(page.times)-1]
	}
	if a.times == nil {
		a.times = page.times
	} else {
		a.times = append(a.times, page.times...)
	}
	a.rows, a.pageRows, a.pages, a.last = a.rows+page.rows, max(a.pageRows, page.rows), a.pages+1, page
	if a.names != nil {
		a.names, err = page.appendNames(ctx, a.names)
	}
	return err
}

// within returns the times that a span holds.
func (a *answer) within(s span) []int64 {
	start, _ := slices.BinarySearch(a.times, s.from.UnixMilli())
	end, _ := slices.BinarySearch(a.times, s.to.UnixMilli()+1)
	return a.times[start:max(start, end)]
}

// extent returns the times of the oldest and the newest row, of which there must be one.
func (a *answer) extent() span {
	return span{time.UnixMilli(a.times[0]), time.UnixMilli(a.times[len(a.times)-1])}
}

// lacksRowsOf reports whether another answer has more rows at any time in a's window.
// A row at the very end of the other's window may have been made up for it, and
// one at an end of a's window belongs to the next request as well.
func (a *answer) lacksRowsOf(other *answer) bool {
	for found := other.within(a.window); len(found) > 0; {
		at := time.UnixMilli(found[0])
		count := len(other.within(span{at, at}))
		atEnd := at.Equal(other.window.to) || at.Equal(a.window.from) || at.Equal(a.window.to)
		if count > len(a.within(span{at, at})) && !atEnd {
			return true
		}
		found = found[count:]
	}
	return false
}

// skipsTimesOf reports whether another answer has rows between two of a's, at a time when a has none.
func (a *answer) skipsTimesOf(other *answer) bool {
	return len(a.times) > 0 && len(a.series) == 1 && slices.ContainsFunc(other.within(a.extent()), func(t int64) bool {
		_, found := slices.BinarySearch(a.times, t)
		return !found
	})
}

var digestSeed = maphash.MakeSeed()

func digestOf(ctx context.Context, got *reply) (uint64, error) {
	var h maphash.Hash
	h.SetSeed(digestSeed)
	if got.Len() == 0 {
		got.doc.Hash(&h) // Pages whose rows were all dropped still differ.
	}
	err := got.Each(ctx, func(rows decode.Batch) {
		for i := range rows.Readings {
			r := &rows.Readings[i]
			maphash.WriteComparable(&h, decode.IDOf(r))
			_, _ = h.Write(r.Values) // A hash never fails.
		}
		for _, row := range rows.Rejected {
			_, _ = h.Write(row.Row)
		}
	})
	return h.Sum64(), err
}
