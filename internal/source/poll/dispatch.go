package poll

import (
	"context"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

// longestSleep bounds the effect of a wall clock that jumps, or of a machine
// that was suspended, on a timer.
const longestSleep = time.Minute

// dispatch starts queries as they fall due, until ctx ends or, with Once,
// nothing is left to ask. It waits for those that it has started.
func (r *Runner) dispatch(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for {
			idle, finished := r.startDue(ctx, group)
			if finished {
				return nil
			}
			if err := job.SleepUnless(ctx, min(idle, longestSleep), r.changed); err != nil {
				return err
			}
		}
	})
	return group.Wait()
}

func (r *Runner) wake() { job.Wake(r.changed) }

// hasRoom lets answered queries queue for the writer, so that it is never idle
// and small ones share a commit, but bounds their memory. It needs r.mu.
func (r *Runner) hasRoom() bool {
	const mostQueries, mostRows = 64, 2000
	slots := r.slots()
	return r.fetching < slots && (r.active < 3*slots || r.active < mostQueries && r.queuedRows < mostRows)
}

// slots is how many queries may be making requests at once.
func (r *Runner) slots() int {
	return int(math.Ceil(float64(r.config.Concurrency) * r.opts.Part.Share.Fraction()))
}

// startDue starts all that may start now, and says when to look again.
func (r *Runner) startDue(ctx context.Context, group *errgroup.Group) (idle time.Duration, finished bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.hasRoom() && ctx.Err() == nil {
		now := time.Now()
		// However slow history is, it leaves a slot for live queries.
		r.scheduler.PauseHistory(!r.opts.Once && r.fetchingHistory >= max(1, r.slots()-1))
		_, waiting := r.scheduler.Wake()
		switch pause := r.throttle.pause(now); {
		case r.opts.Once && (!waiting || r.breaker.shouldGiveUp(pause)):
			return longestSleep, r.active == 0
		case pause > 0:
			return pause, false
		case r.breaker.open:
			return r.startProbe(ctx, group, now), false
		}
		q := r.scheduler.Next(now)
		if q == nil {
			due, waiting := r.scheduler.Wake()
			if !waiting {
				break
			}
			return max(due.Sub(now), time.Millisecond), false
		}
		r.fetching++
		if q.Lane == schedule.History {
			r.fetchingHistory++
		}
		r.active++
		asked := r.roster.query(q)
		group.Go(func() error { return r.query(ctx, q, asked) })
	}
	return longestSleep, false
}

// pay waits until the budget allows a further request of a query. A query that
// is due gets the next turn, so that a long run of pages holds up no device.
func (r *Runner) pay(ctx context.Context) error {
	const headStart = 10 * time.Millisecond
	r.mu.Lock()
	wait := time.Until(r.scheduler.BudgetReady())
	r.mu.Unlock()
	if wait > 0 {
		if err := job.Sleep(ctx, wait+headStart); err != nil {
			return err
		}
	}
	r.mu.Lock()
	turn := r.scheduler.Reserve(time.Now())
	r.mu.Unlock()
	return job.Sleep(ctx, time.Until(turn))
}

// adjust changes one of the counts that hasRoom goes by.
func (r *Runner) adjust(count *int, by int) {
	r.mu.Lock()
	*count += by
	job.Wake(r.queried)
	r.mu.Unlock()
	r.wake()
}
