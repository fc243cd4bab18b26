package policy

import "github.com/syncline/syncline/internal/source/poll/statecodec"

// tally compares how often something happened with how often it was expected.
type tally struct{ seen, expected float32 }

// count takes one occasion, on which the thing was expected so many times.
func (t *tally) count(happened bool, expected float64) {
	t.expected += float32(expected)
	if happened {
		t.seen++
	}
}

// factor is the ratio of the two, held near 1 until there is evidence.
func (t tally) factor() float64 {
	const prior = 0.7
	return float64((t.seen + prior) / (t.expected + prior))
}

// share is the ratio of the two, counting one more occasion with the given chance.
func (t tally) share(prior float64) float64 {
	return (float64(t.seen) + prior) / (float64(t.expected) + 1)
}

func (t *tally) fade() {
	const fading = 0.99
	t.scale(fading)
}

func (t *tally) scale(factor float32) {
	t.seen, t.expected = t.seen*factor, t.expected*factor
}

func (t *tally) fields(c *statecodec.Codec) {
	c.Float(&t.seen)
	c.Float(&t.expected)
}
