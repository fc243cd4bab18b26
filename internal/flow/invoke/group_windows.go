package invoke

import "os/exec"

// group is only the command itself: Windows has no process groups to signal.
type group struct{ terminate, kill func() }

func startGroup(cmd *exec.Cmd) (group, error) {
	kill := func() { _ = cmd.Process.Kill() } // it may have exited
	return group{terminate: kill, kill: kill}, cmd.Start()
}
