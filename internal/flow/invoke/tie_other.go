//go:build unix && !linux

package invoke

import "os/exec"

// startTied only starts the command: a group here outlives a killed runner.
func startTied(cmd *exec.Cmd) (untie func(), err error) { return func() {}, cmd.Start() }
