package schedule

import (
	"cmp"
	"slices"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

// maxSpans bounds a backlog. Past it, the closest spans are joined.
const maxSpans = 16

// span is a range of measurement times.
type span struct{ from, to float64 }

func (s span) length() float64 { return s.to - s.from }

func (s span) covers(other span) bool { return s.from <= other.from && other.to <= s.to }

func (s *span) fields(c *statecodec.Codec) {
	c.Time(&s.from)
	c.Time(&s.to)
}

// spans are ascending and do not touch. Their methods return new slices, so a
// copy of a device's state stays as it was.
type spans []span

// with adds a span, joining any two that are at most within apart.
func (s spans) with(added span, within float64) spans {
	added = span{onTick(added.from), onTick(added.to)}
	if added.length() <= 0 {
		return s
	}
	all := append(slices.Clone(s), added)
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	if len(all) > maxSpans {
		closest := all[1].from - all[0].to
		for i := 2; i < len(all); i++ {
			closest = min(closest, all[i].from-all[i-1].to)
		}
		within = max(within, closest)
	}
	joined := all[:1]
	for _, next := range all[1:] {
		if last := &joined[len(joined)-1]; next.from-last.to <= within {
			last.to = max(last.to, next.to)
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}

// without removes a span.
func (s spans) without(removed span) spans {
	var left spans
	for _, old := range s {
		if before := (span{old.from, min(old.to, removed.from)}); before.length() > 0 {
			left = append(left, before)
		}
		if after := (span{max(old.from, removed.to), old.to}); after.length() > 0 {
			left = append(left, after)
		}
	}
	return left
}

func (s spans) cover(other span) bool {
	return slices.ContainsFunc(s, func(one span) bool { return one.covers(other) })
}

func (s spans) length() (total float64) {
	for _, one := range s {
		total += one.length()
	}
	return total
}
