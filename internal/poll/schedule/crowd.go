package schedule

import (
	"cmp"
	"maps"
	"slices"

	"github.com/syncline/syncline/internal/poll/policy"
	"github.com/syncline/syncline/internal/poll/statecodec"
)

// maxCrowd bounds the cursors of a crowd. Past it, those heard longest ago go.
const maxCrowd = 100_000

// crowd holds a cursor for each of the devices that one request serves, where
// the platform cannot be asked for them one by one. The policy follows one of
// them, the pacer, since their readings taken together have no period.
type crowd struct {
	members []member // ascending by key
	pacer   uint64
}

type member struct {
	key uint64
	// heard is when newest last advanced.
	newest, heard float64
	// interval is the shortest time between its recent readings.
	interval float32
}

// cursor returns the oldest cursor of the members heard from since then.
func (c *crowd) cursor(since, otherwise float64) float64 {
	for _, m := range c.members {
		if m.heard >= since {
			otherwise = min(otherwise, m.newest)
		}
	}
	return otherwise
}

// observe advances the cursors past a reply's ascending times, calls skipped
// for each stretch that a member has left out, and returns the pacer's times.
// Behind a cursor, only the backfill sees such stretches for the first time.
func (c *crowd) observe(reply map[uint64][]float64, now, period float64, backfill bool, skipped func(span)) []float64 {
	const slower, behind = 1.25, 3
	members, known := slices.Clone(c.members), len(c.members)
	var busiest uint64
	newest := policy.Never
	for _, key := range slices.Sorted(maps.Keys(reply)) {
		times := reply[key]
		i, found := slices.BinarySearchFunc(members[:known], key, func(m member, key uint64) int { return cmp.Compare(m.key, key) })
		if !found {
			i, members = len(members), append(members, member{key, times[0], now, float32(period)})
		}
		m := &members[i]
		for j, t := range times {
			if backfill && j > 0 && t <= m.newest && t-times[j-1] > gapAfter*float64(m.interval) {
				skipped(span{times[j-1], t})
			}
			if interval := t - m.newest; interval > 0 {
				if interval > gapAfter*float64(m.interval) {
					skipped(span{m.newest, t})
				}
				m.newest, m.heard, m.interval = t, now, min(float32(interval), slower*m.interval)
			}
		}
		newest = max(newest, m.newest)
		if len(times) > len(reply[busiest]) {
			busiest = key
		}
	}
	if len(members) > maxCrowd {
		slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(b.heard, a.heard) })
		members = members[:maxCrowd]
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.key, b.key) })
	c.members = members

	i := slices.IndexFunc(members, func(m member) bool { return m.key == c.pacer })
	if len(reply) > 0 && (i < 0 || newest-members[i].newest > behind*float64(members[i].interval)) {
		c.pacer = busiest
	}
	return reply[c.pacer]
}

func (c *crowd) rewind(now float64) {
	c.members = slices.Clone(c.members)
	for i := range c.members {
		m := &c.members[i]
		m.newest, m.heard = min(m.newest, now), min(m.heard, now)
	}
}

func (c *crowd) fields(codec *statecodec.Codec) {
	codec.Uint64(&c.pacer)
	statecodec.List(codec, &c.members, maxCrowd, func(m *member, codec *statecodec.Codec) {
		codec.Uint64(&m.key)
		codec.Time(&m.newest)
		codec.Time(&m.heard)
		codec.Float(&m.interval)
	})
}
