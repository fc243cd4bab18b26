package node

import (
	"context"
	"sync"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/server/api"
)

// A process is a node at work. Only the goroutine in Serve changes it.
type process struct {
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
	s := &process{node: n, tasks: map[string]*task{}, failure: make(chan error, 1)}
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

func (s *process) start(j job.Job) {
	n := s.node
	ctx, cancel := context.WithCancel(s.ctx)
	t := &task{digest: n.digest(j.Name), cancel: cancel, done: make(chan struct{})}
	s.tasks[j.Name] = t
	s.running.Go(func() {
		defer close(t.done)
		j.Supervise(ctx, n.Store, n.Log)
	})
}

// end stops jobs together, and waits for them.
func (s *process) end(names ...string) {
	for _, name := range names {
		s.tasks[name].cancel()
	}
	for _, name := range names {
		<-s.tasks[name].done
		delete(s.tasks, name)
	}
}

// fail stops the node. The first failure is the one reported.
func (s *process) fail(err error) {
	select {
	case s.failure <- err:
	default:
	}
	s.stop()
}
