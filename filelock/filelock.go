// Package filelock is a reader-writer lock between processes, granted first
// come, first served.
//
// Readers share the lock and a writer excludes everyone. Nobody starves: a
// reader that arrives after a waiting writer waits behind it. The kernel keeps
// the whole queue, so a holder or waiter that is killed blocks nobody.
// Programs that use flock(2) on the same file are excluded too, though they
// get no place in the queue.
//
// The queue needs Linux. Other systems get the same exclusion in no particular
// order.
//
// To stay clear of deadlock, take several locks in the order of their names,
// and never acquire a lock that you already hold. Never remove or replace a
// lock file: those who have it open would go on locking the old one.
package filelock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
)

// Mode says whether a lock is shared.
type Mode string

const (
	// Read is shared with other readers.
	Read Mode = "read"
	// Write excludes readers and other writers.
	Write Mode = "write"
)

// ErrInheritedRead is returned for a write lock on a file whose read lock this
// process inherited. Waiting would never end.
var ErrInheritedRead = errors.New(
	"this command runs under the read lock, so it cannot write; take the write lock instead",
)

const (
	fileMode = 0o660
	// inheritedEnv lists the locks passed to a process, outermost first.
	inheritedEnv = "SYNCLINE_LOCKS"
)

// Lock is a granted lock.
type Lock struct {
	path    string
	grant   *grant
	release sync.Once
}

// Acquire waits for the lock on the file at path, creating the file if need be
// (mode 0660, less the umask).
//
// If ctx ends first, the error is a [*WaitError]. A lock that is free is
// granted even if ctx has already ended, which is how to try without waiting.
// With a ctx that is already cancelled, no time is spent on naming the holders.
//
// If this process inherited the lock (see [Lock.PassTo]), Acquire queues only
// behind the others that inherited it.
func Acquire(ctx context.Context, path string, mode Mode) (*Lock, error) {
	arrival := now() // first, since even an allocation can stall
	if mode != Read && mode != Write {
		return nil, fmt.Errorf("lock %s: unknown mode %q", path, mode)
	}
	onlyTrying := errors.Is(ctx.Err(), context.Canceled)
	g, err := acquire(ctx, path, mode, arrival)
	switch {
	case err == nil:
		return &Lock{path: path, grant: g}, nil
	case errors.Is(err, ctx.Err()):
		var states map[string]State
		if !onlyTrying {
			states, _ = Inspect(path) // the holders only improve the message
		}
		return nil, &WaitError{Path: path, Mode: mode, Holders: states[path].Holders, Cause: context.Cause(ctx)}
	default:
		return nil, fmt.Errorf("%s lock on %s: %w", mode, path, err)
	}
}

// Release gives the lock up. Further calls do nothing.
func (l *Lock) Release() (err error) {
	l.release.Do(func() { err = l.grant.release() })
	if err != nil {
		return fmt.Errorf("unlock %s: %w", l.path, err)
	}
	return nil
}

// PassTo lets cmd, which has not started yet, inherit the lock: [Acquire] in
// cmd and its descendants then works inside this lock instead of waiting for
// it. On Linux the lock lasts until it has been released here and every
// process that inherited its descriptor has exited.
//
// Set cmd.Env first. PassTo must not run concurrently with Release.
func (l *Lock) PassTo(cmd *exec.Cmd) error {
	token, err := l.grant.passTo(cmd)
	if err != nil {
		return fmt.Errorf("pass on the lock on %s: %w", l.path, err)
	}
	env, earlier := cmd.Environ(), ""
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, inheritedEnv+"="); ok {
			earlier = value + " "
		}
	}
	cmd.Env = append(env, inheritedEnv+"="+earlier+token)
	return nil
}

func inheritedTokens() []string {
	return strings.Fields(os.Getenv(inheritedEnv))
}

// WaitError reports a wait that its context ended.
type WaitError struct {
	Path    string
	Mode    Mode
	Holders Processes // empty if they cannot be told
	Cause   error     // the context's cause
}

func (e *WaitError) Error() string {
	holders := cmp.Or(e.Holders.String(), "another process")
	return fmt.Sprintf("waiting for the %s lock on %s, held by %s: %v", e.Mode, e.Path, holders, e.Cause)
}

func (e *WaitError) Unwrap() error { return e.Cause }

// State is who holds a lock and who waits for it.
type State struct {
	Holders Processes `json:"holders"`
	Waiters Processes `json:"waiters"` // next in line first
}

// Processes prints as a list.
type Processes []Process

func (all Processes) String() string {
	names := make([]string, len(all))
	for i, p := range all {
		names[i] = p.String()
	}
	return strings.Join(names, ", ")
}

// Process is a holder or a waiter.
type Process struct {
	PID     int    `json:"pid,omitempty"`     // 0 if this user may not see it
	Command string `json:"command,omitempty"` // without arguments, which may hold secrets
	Mode    Mode   `json:"mode"`
}

func (p Process) String() string {
	if p.PID == 0 {
		return fmt.Sprintf("another user's process (%s)", p.Mode)
	}
	return strings.TrimSpace(fmt.Sprintf("%s (pid %d, %s)", p.Command, p.PID, p.Mode))
}
