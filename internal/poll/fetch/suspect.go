package fetch

import (
	"sync/atomic"

	"github.com/syncline/syncline/internal/template"
)

// A suspicion guards a source whose limit is not set, or set higher than the
// platform allows. A round number of rows may be a cap: finding out costs a few
// requests, and not asking could lose readings.
type suspicion struct {
	// cleared is the most rows that are known not to be a cap.
	cleared atomic.Int64
	// futile is set once the platform has answered outside a window.
	futile atomic.Bool
}

func (s *suspicion) clear(rows int) {
	// Of two that race, the lower may win, which only costs another check.
	if int64(rows) > s.cleared.Load() {
		s.cleared.Store(int64(rows))
	}
}

// suspects takes note of a reply's size, and reports whether it may be a cap.
func (s *suspicion) suspects(rows int) bool {
	const round = 50
	s.clear(rows - 1)
	return rows%round == 0 && int64(rows) > s.cleared.Load()
}

// isFull reports whether the platform may have cut a reply short.
func (r *run) isFull(got *reply) bool {
	return r.suspicion.suspects(got.sent.Rows) && !r.suspicion.futile.Load() && r.Uses(template.From) || r.reachesLimit(got)
}

func (r *run) reachesLimit(got *reply) bool {
	return r.blueprint.limit > 0 && got.sent.Rows >= r.blueprint.limit
}

// complete fetches what a full reply may lack. If a cap was only suspected and
// hid nothing, that number of rows is trusted from then on: a fleet of 100
// devices gives it every time.
func (r *run) complete(q Query, full *reply, last bool) (err error) {
	rows, times, emit := full.sent.Rows, len(full.sent.Times), r.emit
	atInstant := map[int64]int{}
	if !r.reachesLimit(full) {
		defer func() { r.emit = emit }()
		r.emit = func(page Page) error {
			counts := map[int64]int{}
			for _, t := range page.sent.Times {
				at := t.UnixNano()
				counts[at]++
				atInstant[at] = max(atInstant[at], counts[at])
			}
			return emit(page)
		}
	}
	if r.Uses(template.From) && r.Uses(template.To) {
		err = r.split(q, full, last)
	} else {
		err = r.advance(q, full, last)
	}
	found := 0
	for _, count := range atInstant {
		found += count
	}
	if err == nil && found == times && times > 0 {
		r.suspicion.clear(rows)
	}
	return err
}
