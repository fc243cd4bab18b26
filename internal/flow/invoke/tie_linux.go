package invoke

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// lifelineFD is above the descriptors that shell scripts use for themselves.
const lifelineFD = 19

// startTied starts a group leader whose whole group dies with this process,
// so that a resumed run never meets a service left over from a killed one.
//
// The group inherits the read end of a pipe, set to send it SIGKILL in place of
// SIGIO. The kernel sends that when the write end, which only this process
// holds, is closed. A parent-death signal would reach the leader alone.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	theirs := os.NewFile(uintptr(ends[0]), "lifeline")
	defer theirs.Close()
	untie = func() { _ = unix.Close(ends[1]) }
	set := func(command, value int) error {
		_, err := unix.FcntlInt(uintptr(ends[0]), command, value)
		return err
	}
	if err := cmp.Or(set(unix.F_SETSIG, int(syscall.SIGKILL)), set(unix.F_SETFL, unix.O_ASYNC)); err != nil {
		untie()
		return nil, fmt.Errorf("tie the command to this process: %w", err)
	}
	cmd.ExtraFiles = append(make([]*os.File, lifelineFD-3), theirs)
	if err := cmd.Start(); err != nil {
		untie()
		return nil, err
	}
	_ = set(unix.F_SETOWN, -cmd.Process.Pid) // fails only if the group is gone
	return untie, nil
}
