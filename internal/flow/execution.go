package flow

import (
	"context"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/flow/plan"
)

// execution is a run at work in this process, under the flow's lease.
type execution struct {
	*Runner
	flow            *Flow
	number          int64
	identity, token string // of the flow and of the run; see state
	clock           clock
	// A service at work writes its own progress, and reads its neighbours',
	// which the graph keeps from being at work too.
	progress []progress
	results  []ServiceRun
}

// clock tells the time since a run began, and does not jump with the wall clock.
type clock struct {
	began  time.Time
	offset plan.Seconds
}

func (c clock) now() plan.Seconds { return c.offset + plan.Seconds(time.Since(c.began)) }

// committed returns what the done markers say of the run with the given token.
func committed(f *Flow, all []progress, token string) []ServiceRun {
	results := make([]ServiceRun, len(all))
	for i, p := range all {
		results[i] = p.Result
		if p.Run != token {
			results[i] = ServiceRun{Step: f.Graph.Nodes[i].Step(), Status: Pending}
		}
	}
	return results
}

// runAll starts each service that has yet to commit as soon as the scheduler
// allows. An error means that the run was interrupted.
func (e *execution) runAll(ctx context.Context, mechanism config.Mechanism) error {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	scheduler := plan.NewScheduler(e.flow.Graph, mechanism, e.flow.Config.Parallel)
	finished := make(chan int)
	for working := 0; ; working-- {
		for i, ok := scheduler.Next(); ok && ctx.Err() == nil; i, ok = scheduler.Next() {
			ready, shouldRun := e.readiness(i)
			if !shouldRun {
				scheduler.Finish(i)
				continue
			}
			working++
			go func() {
				var err error
				e.results[i], err = e.runService(ctx, i, ready)
				if err != nil {
					interrupt(err)
				}
				finished <- i
			}()
		}
		if working == 0 {
			break
		}
		scheduler.Finish(<-finished)
	}
	if slices.ContainsFunc(e.results, func(r ServiceRun) bool { return r.Status != Succeeded }) {
		return context.Cause(ctx)
	}
	return nil
}

// readiness tells since when a service has had all its input, and marks it if it never will.
func (e *execution) readiness(i int) (ready plan.Seconds, shouldRun bool) {
	if e.results[i].Status == Succeeded {
		return 0, false
	}
	ready = e.clock.offset
	for _, p := range e.flow.Graph.Nodes[i].Predecessors {
		if e.results[p].Status != Succeeded {
			e.results[i].Status = NotRun
			return 0, false
		}
		ready = max(ready, e.results[p].WriteUnlock)
	}
	return ready, true
}
