//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	isolatedVariable = "SYNCLINE_SOAK_ISOLATED"
	diskSize         = 512 << 20
)

// isolate prepares to run this program again in a mount namespace of its own.
// Its disks are then seen by nobody else, and vanish however it ends.
func isolate(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", args...)
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS, Pdeathsig: syscall.SIGTERM}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return cmd
}

func isolated() bool { return os.Getenv(isolatedVariable) != "" }

// A disk is a tmpfs, named by where it is mounted.
type disk string

func (d disk) mount() error {
	if err := os.Mkdir(string(d), 0o700); err != nil {
		return err
	}
	return d.setSize(0, diskSize)
}

func (d disk) unmount() error { return unix.Unmount(string(d), unix.MNT_DETACH) }

// fill shrinks the disk until only that many bytes are free.
func (d disk) fill(free uint64) (err error) {
	for range 100 { // a size below what is in use by then is refused
		var stat unix.Statfs_t
		if err = unix.Statfs(string(d), &stat); err == nil {
			err = d.setSize(unix.MS_REMOUNT, max(1, (stat.Blocks-stat.Bfree)*uint64(stat.Bsize)+free))
		}
		if err == nil {
			break
		}
	}
	return err
}

func (d disk) makeRoom() error { return d.setSize(unix.MS_REMOUNT, diskSize) }

func (d disk) setSize(flags uintptr, size uint64) error {
	return os.NewSyscallError("mount", unix.Mount("tmpfs", string(d), "tmpfs", flags, fmt.Sprint("size=", size)))
}
