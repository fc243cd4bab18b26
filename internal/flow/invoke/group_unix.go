//go:build unix

package invoke

import (
	"os/exec"
	"sync"
	"syscall"
)

// group is a command with all the processes that it starts.
type group struct {
	terminate func()
	kill      func() // frees the group's resources; may be called again
}

func startGroup(cmd *exec.Cmd) (group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	untie, err := startTied(cmd)
	if err != nil {
		return group{}, err
	}
	// An error means that the group has no processes left.
	signal := func(s syscall.Signal) { _ = syscall.Kill(-cmd.Process.Pid, s) }
	return group{
		terminate: func() { signal(syscall.SIGTERM) },
		kill: sync.OnceFunc(func() {
			signal(syscall.SIGKILL)
			untie()
		}),
	}, nil
}
