package policy

import "github.com/syncline/syncline/internal/source/poll/statecodec"

// ratio compares how often something happened with how often it was expected.
type ratio struct{ seen, expected float32 }

// count takes one occasion, on which the thing was expected so many times.
func (t *ratio) count(happened bool, expected float64) {
	t.expected += float32(expected)
	if happened {
		t.seen++
	}
}

// factor is seen over expected, kept near 1 until there is evidence.
func (t ratio) factor() float64 {
	const prior = 0.7
	return float64((t.seen + prior) / (t.expected + prior))
}

// share is seen over expected, counting one more occasion with the given chance.
func (t ratio) share(prior float64) float64 {
	return (float64(t.seen) + prior) / (float64(t.expected) + 1)
}

func (t *ratio) fade() {
	const fading = 0.99
	t.scale(fading)
}

func (t *ratio) scale(factor float32) {
	t.seen, t.expected = t.seen*factor, t.expected*factor
}

func (t *ratio) fields(c *statecodec.Codec) {
	c.Float(&t.seen)
	c.Float(&t.expected)
}
