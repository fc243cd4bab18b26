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

// A throttle is what every request of a source passes: its rate, and any pause
// that the platform has asked for.
type throttle struct {
	limiter *rate.Limiter
	passed  atomic.Int64

	mu    sync.Mutex
	until time.Time
}

func newThrottle(limit config.Budget, share float64) *throttle {
	perSecond := rate.Inf
	if limit.Requests > 0 {
		perSecond = rate.Limit(float64(limit.Requests) * share / limit.Per.Seconds())
	}
	return &throttle{limiter: rate.NewLimiter(perSecond, 1)}
}

func (t *throttle) pass(ctx context.Context) error {
	for {
		// Unlike Limiter.Wait, this does not fail early for a deadline.
		if delay := t.limiter.Reserve().Delay(); delay > 0 {
			if err := job.Sleep(ctx, delay); err != nil {
				return err
			}
		}
		pause := t.pause(time.Now())
		if pause <= 0 {
			t.passed.Add(1)
			return nil
		}
		if err := job.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// pause returns how much longer the platform wants to be left alone.
func (t *throttle) pause(now time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return max(t.until.Sub(now), 0)
}

// pauseFor starts a pause if err is a platform's plea to slow down, and returns for how long.
func (t *throttle) pauseFor(err error, failures int) time.Duration {
	status, ok := errors.AsType[*outbound.StatusError](err)
	if !ok || status.RetryAfter == 0 && status.Status != http.StatusTooManyRequests {
		return 0
	}
	pause := status.RetryAfter
	if pause == 0 {
		pause = job.Backoff{First: time.Second, Last: time.Minute}.After(failures)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if until := time.Now().Add(pause); until.After(t.until) {
		t.until = until
	}
	return pause
}
