// Package job holds what every long-running part of a node needs: sources, flows,
// peers, sinks and the API's queue are built on it, and never on each other.
//
// A job is supervised (job.go), waits between attempts (backoff.go), keeps typed
// state in cursors (state.go), follows a log (log.go), takes an operator's orders
// (orders.go), sets aside what it cannot handle (aside.go), and records its health
// (health.go) without a write for every success (saver.go).
package job

import (
	"context"
	"log/slog"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// A Job is one long-running part of a node, such as one source or one sink.
type Job struct {
	// Name is "KIND/NAME", such as "sink/grafana".
	Name string
	// Run works until ctx ends or nothing is left to do. If it fails it is called
	// again, so it must take up its state from the store each time.
	Run func(ctx context.Context) error
	// Exclusive runs the job under the lease called Name, so that one process on
	// the store has it at a time.
	Exclusive bool
	// Divisible lets several nodes each run a share of an exclusive job; see ShareOf.
	Divisible bool
}

var restarts = Backoff{First: 500 * time.Millisecond, Last: 10 * time.Second}

// Supervise runs the job until it ends without an error, or ctx does. After a
// failure it starts the job again, sooner if it had been running for long.
func (j Job) Supervise(ctx context.Context, s *store.Store, log *slog.Logger) {
	for failures := 1; ; failures++ {
		started := time.Now()
		err := j.runOnce(ctx, s)
		if err == nil || ctx.Err() != nil {
			return
		}
		if time.Since(started) > restarts.Last {
			failures = 1
		}
		log.Error("stopped, and will start again", "job", j.Name, "error", err, "after", restarts.After(failures))
		if restarts.Wait(ctx, failures) != nil {
			return
		}
	}
}

func (j Job) runOnce(ctx context.Context, s *store.Store) error {
	if !j.Exclusive {
		return j.Run(ctx)
	}
	return j.runExclusive(ctx, s, self())
}
