package schedule

import (
	"cmp"
	"hash/fnv"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll/grid"
	"github.com/syncline/syncline/internal/source/poll/policy"
	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

// state is what a device stores. Its slices are replaced and never changed in
// place, so a plain copy is a snapshot.
type state struct {
	learned policy.Packed
	// origin is where the backfill started; nothing earlier is asked for.
	origin float64
	// cursor is when the newest reading was measured, and never in the future.
	cursor float64
	// backlog is what the history lane has yet to fetch.
	backlog spans
	// backfilled is set once the first backlog has been fetched.
	backfilled bool
	// stride is the length of window that holds a comfortable number of rows.
	stride float32
	// latestOnly is set while a URL without a window returns so few readings
	// that some could pass unseen between two queries.
	latestOnly bool
	// swept holds when each of the sweeps was last made.
	swept   [len(sweeps)]float64
	gaps    gaps
	members members
	// missing is nil unless some history is out of reach.
	missing *missing
}

func (s *state) fields(c *statecodec.Codec) {
	s.learned.Fields(c)
	c.Time(&s.origin)
	c.Time(&s.cursor)
	statecodec.List(c, (*[]span)(&s.backlog), 2*maxSpans, (*span).fields)
	c.Bool(&s.backfilled)
	c.Float(&s.stride)
	c.Bool(&s.latestOnly)
	for i := range s.swept {
		c.Time(&s.swept[i])
	}
	s.gaps.fields(c)
	s.members.fields(c)
	if c.Has(2) {
		missingFields(&s.missing, c)
	}
}

type device struct {
	state
	name string
	// period is the configured one.
	period float64
	// rules has a bit for each priority rule that names the device.
	rules            uint64
	listed, priority config.Priority

	live, history place
	// historyWaitsSince keeps the turn in that lane while live queries come between.
	historyWaitsSince float64
	reason            policy.Reason
	// forced is set from "poll now" until a live query is made.
	forced bool
	// awaitsRefetch is set while a refetch waits for the queries in flight.
	awaitsRefetch bool
	// caughtUp is set once a live query has succeeded in this run.
	caughtUp bool
	// doubtRetried is set once a new reading has led to a range in doubt being asked for again.
	doubtRetried bool
}

func (d *device) place(lane Lane) *place {
	if lane == Live {
		return &d.live
	}
	return &d.history
}

// busy reports whether either lane has a query in flight.
func (d *device) busy() bool { return d.live.inFlight || d.history.inFlight }

func (d *device) stored(essential bool) State {
	return State{d.name, statecodec.Encode(d.fields), essential}
}

// reachBack moves the origin to an earlier time, and owes what lies between.
func (d *device) reachBack(since float64) {
	if since < d.origin {
		d.backlog, d.origin = d.backlog.with(span{since, d.origin}, 0), since
	}
}

// spacing is the time to expect between readings. A period learned from only a
// few of them may itself be a gap.
func (d *device) spacing() float64 {
	learned := d.learned.Period(d.period)
	if !d.learned.Settled {
		return min(learned, d.period)
	}
	return learned
}

// grid returns the times at which the device is expected to measure.
func (d *device) grid() grid.Grid {
	period := d.learned.Period(0)
	return grid.Grid{Anchor: instant(d.learned.Newest), Period: duration(cmp.Or(period, d.period)), Learned: period > 0}
}

func hash(name string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name)) // A hash never fails to write.
	return h.Sum64()
}

// scatter gives each name a steady place from 0 to 1.
func scatter(name string) float64 {
	const golden = 0x9e3779b97f4a7c15
	return float64(hash(name)*golden>>11) / (1 << 53)
}
