package policy

import (
	"slices"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

// remembered is how many samples are kept.
const remembered = 48

// samples are the latest values of something, newest first.
type samples struct {
	n      int
	values [remembered]float32
}

func (s *samples) push(v float64) {
	copy(s.values[1:], s.values[:])
	s.values[0] = float32(v)
	s.n = min(s.n+1, remembered)
}

func (s *samples) at(i int) float64 { return float64(s.values[i]) }

// quantile returns the value below which the share q of the latest count lie.
func (s *samples) quantile(q float64, count int) float64 {
	count = min(count, s.n)
	if count == 0 {
		return 0
	}
	sorted := s.values
	slices.Sort(sorted[:count])
	return float64(sorted[int(q*float64(count))])
}

// run counts the latest values that are near the very latest.
func (s *samples) run() int {
	n := 0
	for n < s.n && near(s.at(n), s.at(0)) {
		n++
	}
	return n
}

// around returns the count and mean of the values near v, after the latest skip.
func (s *samples) around(v float64, skip int) (count int, mean float64) {
	for i := skip; i < s.n; i++ {
		if near(s.at(i), v) {
			count++
			mean += (s.at(i) - mean) / float64(count)
		}
	}
	return count, mean
}

// countAlike counts the values that are alike to v, for a device with the given period.
func (s *samples) countAlike(v, period float64) (count int) {
	for i := range s.n {
		if alike(s.at(i), v, period) {
			count++
		}
	}
	return count
}

func (s *samples) fields(c *statecodec.Codec) {
	c.Count(&s.n, remembered)
	c.Floats(s.values[:s.n])
}
