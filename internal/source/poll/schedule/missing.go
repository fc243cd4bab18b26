package schedule

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/source/poll/policy"
	"github.com/syncline/syncline/internal/source/poll/statecodec"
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

func (m Missing) String() string {
	verb := "are"
	if m.Doubt > 0 {
		verb = "may be"
	}
	return fmt.Sprintf("readings from %s to %s %s missing: %s",
		m.From.Format(time.RFC3339), m.To.Format(time.RFC3339), verb, m.Cause)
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
	// The device's next reading shows whether the answer in doubt grows, or only moves on.
	if old.doubt > 0 && q.Resumes && !d.doubtRetried && slices.ContainsFunc(reply.Times[d.name], d.isNew) {
		d.doubtRetried = true
		s.retryMissing(d)
	}
}

func (d *device) isNew(ms int64) bool { return float64(ms)/1000 > d.cursor }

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
		s.retryMissing(d)
	}
	return settled
}

// Accepted is what an operator has given up.
type Accepted struct {
	// Until is the time before which nothing counts as missing.
	Until time.Time `json:"until"`
	// Rows is the size up to which no answer is in doubt.
	Rows int `json:"rows,omitempty"`
}

// SetAccepted replaces what an operator has given up.
func (s *Scheduler) SetAccepted(accepted Accepted) { s.accepted = accepted }

// stillMissing returns the ranges that a device lacks, and no operator has given up.
func (s *Scheduler) stillMissing(d *device) spans {
	if d.missing == nil || d.missing.doubt > 0 && d.missing.doubt <= s.accepted.Rows {
		return nil
	}
	return d.missing.spans.without(span{policy.Never, seconds(s.accepted.Until)})
}

// retryMissing puts what is missing back into the backlog.
func (s *Scheduler) retryMissing(d *device) {
	for _, one := range s.stillMissing(d) {
		d.backlog = d.backlog.with(one, 0)
	}
}

// owed returns how much of a device's history it lacks.
func (s *Scheduler) owed(d *device) float64 {
	all := d.backlog
	for _, one := range s.stillMissing(d) {
		all = all.with(one, 0)
	}
	return all.length()
}

func (s *Scheduler) describeMissing(d *device) Missing {
	ranges := s.stillMissing(d)
	if len(ranges) == 0 {
		return Missing{}
	}
	return Missing{instant(ranges[0].from), instant(ranges[len(ranges)-1].to), d.missing.cause, d.missing.doubt}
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
