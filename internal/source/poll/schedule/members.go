package schedule

import (
	"cmp"
	"maps"
	"slices"

	"github.com/syncline/syncline/internal/source/poll/policy"
	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

// maxMembers bounds the cursors of members. Past it, those heard longest ago go.
const maxMembers = 100_000

// members hold a cursor for each of the devices that one request serves, where
// the platform cannot be asked for them one by one. The policy follows one of
// them, the pacer, since their readings taken together have no period.
type members struct {
	all   []member // ascending by key
	pacer uint64
}

type member struct {
	key uint64
	// heard is when newest last advanced.
	newest, heard float64
	// interval is the shortest time between its recent readings.
	interval float32
	// repeats is set once it has had readings at two times.
	repeats bool
}

// cursor returns the oldest cursor of the members heard from since then.
func (c *members) cursor(since, otherwise float64) float64 {
	for _, m := range c.all {
		if m.heard >= since {
			otherwise = min(otherwise, m.newest)
		}
	}
	return otherwise
}

// Standing is what is known of a name that the rows of a request for all devices have held.
type Standing int

// The standings.
const (
	Unknown Standing = iota
	// Newcomer has had readings at one time only, so it may be an event and no device.
	Newcomer
	Regular
)

// DescribeMember narrows the description of the device that serves all to one that its rows name.
func (s *Scheduler) DescribeMember(name string, all Description) (Description, Standing) {
	d := s.devices[""]
	if d == nil || name == "" {
		return all, Unknown
	}
	i, found := findMember(d.members.all, hash(name))
	if !found {
		return all, Unknown
	}
	m := d.members.all[i]
	all.Newest, all.Period = instant(m.newest), duration(float64(m.interval))
	all.Step = max(all.Step, all.Period)
	if !m.repeats {
		return all, Newcomer
	}
	return all, Regular
}

func findMember(members []member, key uint64) (at int, found bool) {
	return slices.BinarySearchFunc(members, key, func(m member, key uint64) int { return cmp.Compare(m.key, key) })
}

// occasion is the circumstances of a reply.
type occasion struct {
	now, period, lookback float64
	// backfill is set while rows behind a cursor are being seen for the first time.
	backfill bool
	// skipped is called for each stretch that a member has left out.
	skipped func(span)
}

// observe advances the cursors past each member's ascending times, and returns
// the pacer's.
func (c *members) observe(reply map[uint64][]float64, s occasion) []float64 {
	const behind = 3 // intervals
	all, known := slices.Clone(c.all), len(c.all)
	var busiest uint64
	newest := policy.Never
	for _, key := range slices.Sorted(maps.Keys(reply)) {
		times := reply[key]
		i, found := findMember(all[:known], key)
		if !found {
			i, all = len(all), append(all, member{key: key, newest: policy.Never, interval: float32(s.period)})
		}
		all[i].observe(times, s)
		newest = max(newest, all[i].newest)
		if len(times) > len(reply[busiest]) {
			busiest = key
		}
	}
	// A name that came only once is more likely an event than a device.
	all = slices.DeleteFunc(all, func(m member) bool { return !m.repeats && s.now-m.heard > s.lookback })
	if len(all) > maxMembers {
		slices.SortStableFunc(all, func(a, b member) int { return cmp.Compare(b.heard, a.heard) })
		all = all[:maxMembers]
	}
	slices.SortFunc(all, func(a, b member) int { return cmp.Compare(a.key, b.key) })
	c.all = all

	i := slices.IndexFunc(all, func(m member) bool { return m.key == c.pacer })
	if len(reply) > 0 && (i < 0 || newest-all[i].newest > behind*float64(all[i].interval)) {
		c.pacer = busiest
	}
	return reply[c.pacer]
}

func (m *member) observe(times []float64, s occasion) {
	const slower = 1.25
	check := func(from, to float64) {
		if to-from > gapAfter*float64(m.interval) {
			s.skipped(span{from, to})
		}
	}
	for i, t := range times {
		if t <= m.newest {
			m.repeats = m.repeats || t < m.newest
			if s.backfill && i > 0 {
				check(times[i-1], t)
			}
			continue
		}
		if m.newest != policy.Never {
			check(m.newest, t)
			m.interval, m.repeats = min(float32(t-m.newest), slower*m.interval), true
		}
		// A device that stopped long ago must not hold the live window open.
		m.newest, m.heard = t, s.now
		if s.backfill && s.now-t > day {
			m.heard = t
		}
	}
}

func (c *members) rewind(now float64) {
	c.all = slices.Clone(c.all)
	for i := range c.all {
		m := &c.all[i]
		m.newest, m.heard = min(m.newest, now), min(m.heard, now)
	}
}

func (c *members) fields(codec *statecodec.Codec) {
	codec.Uint64(&c.pacer)
	statecodec.List(codec, &c.all, maxMembers, func(m *member, codec *statecodec.Codec) {
		codec.Uint64(&m.key)
		codec.Time(&m.newest)
		codec.Time(&m.heard)
		codec.Float(&m.interval)
		codec.Bool(&m.repeats)
	})
}
