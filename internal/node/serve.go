package node

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/syncline/syncline/internal/cluster"
)

// A job that failed is started again after a pause that doubles between these.
const (
	firstRestart = 500 * time.Millisecond
	lastRestart  = 10 * time.Second
)

// job is one long-running part of a node, such as one source or one sink.
type job struct {
	// name is "KIND/NAME", such as "sink/grafana".
	name string
	// run works until ctx ends. If it fails it is called again, so it must
	// take up its state from the store each time.
	run func(ctx context.Context) error
	// exclusive runs the job under the lease called name, so that one process
	// on the store has it at a time.
	exclusive bool
	// divisible lets several nodes each run a part of an exclusive job; see cluster.ShareOf.
	divisible bool
	// essential stops the whole node if the job fails.
	essential bool
}

// Serve runs every configured job until ctx ends, and waits for them to stop.
func (n *Node) Serve(ctx context.Context) error {
	jobs, err := n.jobs()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, j := range jobs {
		group.Go(func() error { return n.supervise(ctx, j) })
	}
	<-ctx.Done()
	return group.Wait()
}

func (n *Node) supervise(ctx context.Context, j job) error {
	for pause := firstRestart; ; pause = min(2*pause, lastRestart) {
		started := time.Now()
		err := n.runOnce(ctx, j)
		switch {
		case ctx.Err() != nil || err == nil:
			return nil
		case j.essential:
			return fmt.Errorf("%s: %w", j.name, err)
		case time.Since(started) > lastRestart:
			pause = firstRestart
		}
		n.Log.Error("stopped, and will start again", "job", j.name, "error", err, "after", pause)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

func (n *Node) runOnce(ctx context.Context, j job) error {
	if !j.exclusive {
		return j.run(ctx)
	}
	return cluster.Run(ctx, n.Store, j.name, j.divisible, j.run)
}
