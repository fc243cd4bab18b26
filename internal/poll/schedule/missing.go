package schedule

import (
	"math"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/poll/policy"
	"github.com/syncline/syncline/internal/poll/statecodec"
)

// Missing is a range that was asked for, and could not be shown to be whole.
type Missing struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Cause string    `json:"cause"`
	// Doubt is zero if the platform is known to hold rows back. Otherwise it is the
	// size of the answer in doubt.
	Doubt int `json:"doubt,omitempty"`
}

// missing is what a device's queries could not reach. It is asked for again at
// each start and with the first sweep, until a query gets it. It is never changed
// in place, and is nil for nearly every device.
type missing struct {
	spans spans
	// cause and doubt are those of the latest range that is certain, or else of the latest.
	cause string
	doubt int
}

// noteMissing replaces what was missing in a query's window with what its reply says.
func (s *Scheduler) noteMissing(d *device, q *Query, reply Reply) {
	var old missing
	if d.missing != nil {
		old = *d.missing
	}
	left := missing{old.spans.without(q.window), old.cause, old.doubt}
	if s.bounds == NoBounds {
		left.spans = nil
	}
	for _, found := range reply.Missing[d.name] {
		from, to := max(seconds(found.From), d.origin), min(seconds(found.To), q.at)
		missed := span{min(from, to-policy.Tick), to}
		// An answer that has grown, and still starts where it did, was not cut there.
		grown := old.doubt > 0 && found.Doubt > old.doubt && old.spans.cover(missed)
		if to < from || grown {
			continue
		}
		if len(left.spans) == 0 || left.doubt > 0 || found.Doubt == 0 {
			left.cause, left.doubt = found.Cause, found.Doubt
		}
		left.spans = left.spans.with(missed, 0)
	}
	switch {
	case len(left.spans) == 0:
		d.missing = nil
	case !slices.Equal(left.spans, old.spans) || left.cause != old.cause || left.doubt != old.doubt:
		d.missing = &left
	}
	s.retrySettled(d)
}

// SetMostRows gives the size of the platform's largest answer. A smaller one that
// was in doubt is asked for again, and will then prove whole.
func (s *Scheduler) SetMostRows(now time.Time, rows int) {
	if rows == s.mostRows {
		return
	}
	s.mostRows = rows
	for _, d := range s.devices {
		if !d.busy() && s.retrySettled(d) {
			s.plan(d, seconds(now))
		}
	}
}

func (s *Scheduler) retrySettled(d *device) bool {
	settled := d.missing != nil && d.missing.doubt > 0 && d.missing.doubt < s.mostRows
	if settled {
		d.retryMissing()
	}
	return settled
}

// retryMissing puts what is missing back into the backlog.
func (d *device) retryMissing() {
	if d.missing != nil {
		for _, one := range d.missing.spans {
			d.backlog = d.backlog.with(one, 0)
		}
	}
}

// owed returns how much of a device's history it lacks.
func (d *device) owed() float64 {
	if d.missing == nil {
		return d.backlog.length()
	}
	all := *d
	all.retryMissing()
	return all.backlog.length()
}

func (m *missing) describe() Missing {
	if m == nil {
		return Missing{}
	}
	return Missing{instant(m.spans[0].from), instant(m.spans[len(m.spans)-1].to), m.cause, m.doubt}
}

func missingFields(m **missing, c *statecodec.Codec) {
	var stored missing
	if *m != nil {
		stored = **m
	}
	statecodec.List(c, (*[]span)(&stored.spans), 2*maxSpans, (*span).fields)
	if len(stored.spans) == 0 {
		return
	}
	c.Text(&stored.cause)
	c.Count(&stored.doubt, math.MaxInt32)
	if *m == nil {
		*m = &missing{stored.spans, stored.cause, stored.doubt}
	}
}
