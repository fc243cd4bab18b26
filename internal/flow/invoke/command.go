package invoke

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"time"
)

// grace is how long a command that is told to stop has before it is killed.
const grace = 2 * time.Second

// Command is a program. It reads standard input, prints its output, and logs
// to standard error. None of its processes outlives the attempt.
type Command struct {
	Args []string
	Env  []string // added to this process's, as NAME=value
	Dir  string
}

// Invoke implements Service. Like a shell's $(...), it waits until the program
// has exited and its output is closed, so that no late line is lost.
func (c Command) Invoke(ctx context.Context, call Call) error {
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Dir = c.Dir
	cmd.Env = slices.Concat(cmd.Environ(), c.Env, []string{
		"SYNCLINE_FLOW=" + call.Flow,
		"SYNCLINE_SERVICE=" + call.Service,
		"SYNCLINE_RUN=" + strconv.FormatInt(call.Run, 10),
		"SYNCLINE_ATTEMPT=" + strconv.FormatInt(call.Attempt, 10),
		"SYNCLINE_IDEMPOTENCY_KEY=" + call.Key,
	})
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	streams, err := connect(cmd, call, fail)
	defer streams.close()
	if err != nil {
		return err
	}
	group, err := startGroup(cmd)
	closeAll(streams.theirs)
	if err != nil {
		return err
	}
	defer group.kill()

	var exit error
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		exit = cmd.Wait()
		if exit != nil {
			group.kill()
		}
		streams.draining.Wait()
	}()
	select {
	case <-finished:
		return cmp.Or(context.Cause(ctx), exit)
	case <-ctx.Done():
	}
	group.terminate()
	select {
	case <-finished:
	case <-time.After(grace):
	}
	return context.Cause(ctx)
}

// streams are a command's pipes. Owning them, rather than leaving them to
// os/exec, lets an attempt end even if a process that left the group holds one.
type streams struct {
	ours, theirs []*os.File
	draining     sync.WaitGroup
	feeding      sync.WaitGroup
}

func connect(cmd *exec.Cmd, call Call, fail func(error)) (*streams, error) {
	s := &streams{}
	if call.Input.Size() > 0 {
		theirs, ours, err := os.Pipe()
		if err != nil {
			return s, err
		}
		cmd.Stdin, s.ours, s.theirs = theirs, append(s.ours, ours), append(s.theirs, theirs)
		s.feeding.Go(func() {
			defer ours.Close()
			if _, err := io.Copy(&lenientWriter{pipe: ours}, call.Input); err != nil {
				fail(err)
			}
		})
	}
	for stream, to := range map[*io.Writer]io.Writer{&cmd.Stdout: call.Output, &cmd.Stderr: call.Log} {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return s, err
		}
		*stream, s.ours, s.theirs = theirs, append(s.ours, ours), append(s.theirs, theirs)
		s.draining.Go(func() {
			if _, err := io.Copy(to, ours); err != nil {
				fail(err)
			}
		})
	}
	return s, nil
}

func (s *streams) close() {
	closeAll(s.theirs)
	closeAll(s.ours)
	s.draining.Wait()
	s.feeding.Wait()
}

func closeAll(pipes []*os.File) {
	for _, pipe := range pipes {
		_ = pipe.Close() // it may be closed already
	}
}

// lenientWriter ignores errors in writing, since a program may leave its input unread.
type lenientWriter struct {
	pipe   io.Writer
	broken error
}

func (w *lenientWriter) Write(p []byte) (int, error) {
	if w.broken == nil {
		_, w.broken = w.pipe.Write(p)
	}
	return len(p), nil
}
