package poll

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/outbound"
)

// A gate is what every request of a source passes: its rate, and any pause
// that the platform has asked for.
type gate struct {
	limiter *rate.Limiter
	passed  atomic.Int64

	mu    sync.Mutex
	until time.Time
}

func newGate(limit config.Budget, share float64) *gate {
	perSecond := rate.Inf
	if limit.Requests > 0 {
		perSecond = rate.Limit(float64(limit.Requests) * share / limit.Per.Seconds())
	}
	return &gate{limiter: rate.NewLimiter(perSecond, 1)}
}

func (g *gate) pass(ctx context.Context) error {
	for {
		// Unlike Limiter.Wait, this does not fail early for a deadline.
		if delay := g.limiter.Reserve().Delay(); delay > 0 {
			if err := job.Sleep(ctx, delay); err != nil {
				return err
			}
		}
		pause := g.pause(time.Now())
		if pause <= 0 {
			g.passed.Add(1)
			return nil
		}
		if err := job.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// pause returns how much longer the platform wants to be left alone.
func (g *gate) pause(now time.Time) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return max(g.until.Sub(now), 0)
}

// heed closes the gate if err is a platform's plea to slow down, and returns for how long.
func (g *gate) heed(err error, failures int) time.Duration {
	status, ok := errors.AsType[*outbound.StatusError](err)
	if !ok || status.RetryAfter == 0 && status.Status != http.StatusTooManyRequests {
		return 0
	}
	pause := status.RetryAfter
	if pause == 0 {
		pause = doubling(time.Second, failures, time.Minute)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if until := time.Now().Add(pause); until.After(g.until) {
		g.until = until
	}
	return pause
}
