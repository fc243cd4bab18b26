package filelock

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sys/unix"
)

// block makes a system call that waits on fd, and returns ctx.Err() if ctx ends
// first. In that case fd no longer refers to the lock file, but is still open.
//
// Go's signal handlers restart system calls, so a signal alone ends no wait.
// Putting a descriptor that cannot be locked in fd's place makes the restarted
// call fail, and drops this waiter's place in the queue.
func block(ctx context.Context, fd int, call func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if ctx.Done() == nil {
		return uninterrupted(call)
	}
	unlockable, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(unlockable) }()

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	thread := unix.Gettid()
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		// Neither call can fail: both descriptors are open and the thread is ours.
		_ = unix.Dup3(unlockable, fd, unix.O_CLOEXEC)
		_ = unix.Tgkill(unix.Getpid(), thread, unix.SIGURG)
	})
	err = uninterrupted(call)
	if !stop() {
		<-interrupted
		return ctx.Err()
	}
	return err
}

func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
