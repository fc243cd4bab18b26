package fetch

import (
	"sync/atomic"

	"github.com/syncline/syncline/internal/template"
)

// A suspicion guards a source that has no limit configured. A round number of
// rows may be a cap: finding out costs a few requests, and not asking could
// lose readings.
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

// isFull reports whether the platform may have cut a reply short.
func (r *run) isFull(got *reply) bool {
	const round = 50
	if limit := r.blueprint.limit; limit > 0 {
		return got.Len() >= limit
	}
	r.suspicion.clear(got.Len() - 1)
	return got.Len()%round == 0 && int64(got.Len()) > r.suspicion.cleared.Load() &&
		!r.suspicion.futile.Load() && r.Uses(template.From)
}

// complete fetches what a full reply may lack. If a cap was only suspected and
// hid nothing, that number of rows is trusted from then on: a fleet of 100
// devices gives it every time.
func (r *run) complete(q Query, full *reply, last bool) (err error) {
	rows, emit := full.Len(), r.emit
	atInstant := map[int64]int{}
	if r.blueprint.limit == 0 {
		defer func() { r.emit = emit }()
		r.emit = func(page Page) error {
			counts := map[int64]int{}
			for i := range page.Readings {
				at := page.Readings[i].Time.UnixNano()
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
	if err == nil && found == rows {
		r.suspicion.clear(rows)
	}
	return err
}
