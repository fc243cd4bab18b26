package filelock

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	_ "unsafe" // for go:linkname

	"golang.org/x/sys/unix"
)

// The queue is made of byte-range locks on the empty lock file. A newcomer
// locks the byte at its ticket, the monotonic time, and then waits for all the
// bytes before it. So it waits for every earlier arrival that it conflicts
// with, and every later one waits for it.
//
// The file's offsets are cut into regions. Region 0 is the queue. A holder
// that passes its lock on also locks a badge, its ticket's twin in region 1,
// by which its descendants can tell that it still holds the lock. They queue
// among themselves in region 2, have their badges in region 3, and so on.
const (
	regionSize int64 = 1 << 59 // 18 years of nanoseconds
	lastQueue        = 14 * regionSize
)

type grant struct {
	fd     int
	mode   Mode
	ticket int64
	passed *os.File // owns fd once the lock has been passed on
}

func acquire(ctx context.Context, path string, mode Mode, arrival int64) (*grant, error) {
	access := unix.O_RDWR
	if mode == Read {
		access = unix.O_RDONLY
	}
	g := &grant{mode: mode, ticket: arrival}
	err := uninterrupted(func() (err error) {
		g.fd, err = unix.Open(path, access|unix.O_CREAT|unix.O_CLOEXEC, fileMode)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := g.take(ctx); err != nil {
		_ = unix.Close(g.fd)
		return nil, err
	}
	return g, nil
}

func (g *grant) take(ctx context.Context) error {
	head, err := g.queueHead()
	if err != nil {
		return err
	}
	g.ticket += head
	// The place in the queue comes first: until it is taken, a later arrival can pass.
	if err := g.enqueue(head); err != nil {
		return err
	}
	err = g.lockRange(unix.F_OFD_SETLK, head, g.ticket)
	if errors.Is(err, unix.EAGAIN) {
		err = block(ctx, g.fd, func() error { return g.lockRange(unix.F_OFD_SETLKW, head, g.ticket) })
	}
	if err != nil || head > 0 { // an ancestor holds the flock for its heirs
		return err
	}

	how := unix.LOCK_SH
	if g.mode == Write {
		how = unix.LOCK_EX
	}
	if err := unix.Flock(g.fd, how|unix.LOCK_NB); !errors.Is(err, unix.EAGAIN) {
		return err
	}
	return block(ctx, g.fd, func() error { return unix.Flock(g.fd, how) })
}

// queueHead returns the first offset of the queue to join: the one inside the
// innermost inherited lock that is still held, or else the outer one.
func (g *grant) queueHead() (int64, error) {
	for _, token := range slices.Backward(inheritedTokens()) {
		badge, err := strconv.ParseInt(token, 10, 64)
		if err != nil || badge < regionSize || badge >= lastQueue {
			continue
		}
		held, err := g.lockAt(badge)
		switch {
		case err != nil:
			return 0, err
		case held.Type == unix.F_UNLCK:
			continue
		case held.Type == unix.F_RDLCK && g.mode == Write:
			return 0, ErrInheritedRead
		}
		return (badge/regionSize + 1) * regionSize, nil
	}
	return 0, nil
}

// enqueue locks the byte at the ticket, or at a later one if that is taken.
func (g *grant) enqueue(head int64) error {
	for {
		err := g.lockRange(unix.F_OFD_SETLK, g.ticket, g.ticket)
		if !errors.Is(err, unix.EAGAIN) {
			return err
		}
		// Stepping past the obstacle, rather than only reading the clock again,
		// also serves a container whose clock is behind the holder's.
		obstacle, err := g.lockAt(g.ticket)
		if err != nil {
			return err
		}
		if obstacle.Type != unix.F_UNLCK && obstacle.Len == 0 {
			return errors.New("another program has locked the whole file with fcntl or lockf; it must use flock")
		}
		g.ticket = max(head+now(), obstacle.Start+obstacle.Len)
	}
}

func (g *grant) lockRange(cmd int, first, last int64) error {
	lock := unix.Flock_t{Type: unix.F_RDLCK, Whence: io.SeekStart, Start: first, Len: last - first + 1}
	if g.mode == Write {
		lock.Type = unix.F_WRLCK
	}
	return unix.FcntlFlock(uintptr(g.fd), cmd, &lock)
}

// lockAt returns someone else's lock on a byte, of type F_UNLCK if there is none.
func (g *grant) lockAt(offset int64) (unix.Flock_t, error) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Whence: io.SeekStart, Start: offset, Len: 1}
	err := unix.FcntlFlock(uintptr(g.fd), unix.F_OFD_GETLK, &lock)
	return lock, err
}

func (g *grant) release() error {
	if g.passed != nil {
		return g.passed.Close()
	}
	// Closing alone would leave the lock with any child that is between fork and
	// exec. The flock goes first, so that the next in line finds it free.
	return errors.Join(
		unix.Flock(g.fd, unix.LOCK_UN),
		unix.FcntlFlock(uintptr(g.fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK}),
		unix.Close(g.fd),
	)
}

func (g *grant) passTo(cmd *exec.Cmd) (token string, err error) {
	if g.ticket >= lastQueue {
		return "", errors.New("it is already nested 7 deep")
	}
	badge := g.ticket + regionSize
	if err := g.lockRange(unix.F_OFD_SETLK, badge, badge); err != nil {
		return "", err
	}
	if g.passed == nil {
		g.passed = os.NewFile(uintptr(g.fd), "lock")
	}
	cmd.ExtraFiles = append(cmd.ExtraFiles, g.passed)
	return strconv.FormatInt(badge, 10), nil
}

// now reads CLOCK_MONOTONIC, which all processes share. A system call for it
// would let the scheduler run a later arrival first.
//
//go:linkname now runtime.nanotime
func now() int64
