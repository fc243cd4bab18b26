package node

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/api"
	"github.com/syncline/syncline/internal/cluster"
	"github.com/syncline/syncline/internal/sleep"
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

// service is a node at work. Only the goroutine in Serve changes it.
type service struct {
	// node has the configuration now in force.
	node   *Node
	server *api.Server
	port   string
	tasks  map[string]*task

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	failure chan error
}

// task is a job that has been started.
type task struct {
	digest string
	cancel context.CancelFunc
	done   chan struct{}
}

// Serve runs every configured job until ctx ends, and waits for them to stop.
func (n *Node) Serve(ctx context.Context) error {
	jobs, err := n.jobs()
	if err != nil {
		return err
	}
	s := &service{node: n, tasks: map[string]*task{}, failure: make(chan error, 1)}
	s.ctx, s.stop = context.WithCancel(ctx)
	defer s.stop()
	end, err := n.beginServing(ctx)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer end()
	listener, err := n.listen(ctx)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	s.serveAPI(listener)
	s.reconcile(jobs)
	for {
		select {
		case load := <-n.Reloads:
			if err := s.reload(load); err != nil {
				n.Log.Error("cannot reload, so the running configuration stays", "error", err)
			}
		case <-s.ctx.Done():
			s.running.Wait()
			close(s.failure)
			return <-s.failure
		}
	}
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (s *service) start(j job) {
	n := s.node
	ctx, cancel := context.WithCancel(s.ctx)
	t := &task{digest: n.digest(j.name), cancel: cancel, done: make(chan struct{})}
	s.tasks[j.name] = t
	s.running.Go(func() {
		defer close(t.done)
		if err := n.supervise(ctx, j); err != nil {
			s.fail(err)
		}
	})
}

// end stops jobs together, and waits for them.
func (s *service) end(names ...string) {
	for _, name := range names {
		s.tasks[name].cancel()
	}
	for _, name := range names {
		<-s.tasks[name].done
		delete(s.tasks, name)
	}
}

// fail stops the node. The first failure is the one reported.
func (s *service) fail(err error) {
	select {
	case s.failure <- err:
	default:
	}
	s.stop()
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
		if sleep.For(ctx, pause) != nil {
			return nil
		}
	}
}

func (n *Node) runOnce(ctx context.Context, j job) error {
	if !j.exclusive {
		return j.run(ctx)
	}
	return cluster.Run(ctx, n.Store, j.name, j.divisible, j.run)
}
