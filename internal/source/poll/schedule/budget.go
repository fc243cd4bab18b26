package schedule

import (
	"math"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll/policy"
)

// burstShare is the part of a budget, one in so many, that may go at once.
const burstShare = 20

// budget spaces requests evenly but for a small burst, such that no stretch of
// the budget's length holds more than it allows.
type budget struct {
	// spacing is what one request takes of the clock; zero means no budget.
	spacing float64
	// burst is how far ahead of the clock requests may run.
	burst float64
	// spentUntil is the time up to which the budget has been used.
	spentUntil float64
}

// allow sets the limit to a share of the given rate.
func (b *budget) allow(rate config.Budget, share float64) {
	if rate.Requests == 0 {
		return
	}
	requests := float64(rate.Requests) * share
	extra := math.Floor(requests / burstShare)
	b.spacing = rate.Per.Seconds() / (requests - extra)
	b.burst = extra * b.spacing
}

func (b *budget) readyAt() float64 {
	if b.spacing == 0 {
		return policy.Never
	}
	return math.Ceil((b.spentUntil-b.burst)*1000-0.01) / 1000
}

func (b *budget) spend(now float64) {
	if b.spacing > 0 {
		b.spentUntil = max(b.spentUntil, now) + b.spacing
	}
}

// rewind forgives what was spent beyond a full burst, for a clock set back.
func (b *budget) rewind(now float64) {
	b.spentUntil = min(b.spentUntil, now+b.burst+b.spacing)
}
