//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/testkit/faultproxy"
	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/test/soak/wallclock"
)

// A node is a directory in which "syncline serve" is kept running.
type node struct {
	name, dir, binary, config string
	// A node has a disk or else, as a URL, a store in PostgreSQL.
	disk  disk
	store string
	clock wallclock.Dial
	// inbound are the links that follow the node to each new port.
	inbound []*faultproxy.Proxy
	log     *os.File
	// fail ends the soak.
	fail func(error)

	// mu is held for as long as the node is down or frozen.
	mu      sync.Mutex
	process *proc.Process
	// dismissed is closed before the process is ended.
	dismissed chan struct{}
	watching  sync.WaitGroup
}

func (n *node) path(name string) string { return filepath.Join(n.dir, name) }

func (n *node) command(args ...string) *exec.Cmd {
	cmd := exec.Command(n.binary, args...)
	cmd.Dir = n.dir
	cmd.Env = append(cmd.Environ(), wallclock.Variable+"="+n.path("clock"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// run returns the output of a command that must succeed.
func (n *node) run(args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := n.command(args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: syncline %s: %w: %s", n.name, strings.Join(args, " "), err, &stderr)
	}
	return bytes.TrimSpace(output), nil
}

// start needs n.mu. A node may refuse to start while its disk is full or its
// database away, but once it listens it must never exit by itself.
func (n *node) start(ctx context.Context) error {
	for deadline := time.Now().Add(proc.Patience); ; _ = job.Sleep(ctx, 200*time.Millisecond) {
		cmd := n.command("serve", "--listen", "127.0.0.1:0")
		cmd.Stderr = n.log
		process, err := proc.Start(cmd)
		if err != nil {
			return err
		}
		addr, err := process.Await(`listening on http://(\S+)\n`)
		if err == nil {
			for _, l := range n.inbound {
				l.Retarget(addr)
			}
			n.watch(process)
			return nil
		}
		process.Kill()
		if refused := cmd.ProcessState.ExitCode() == 1; !refused || ctx.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("%s does not start: %s; see %s", n.name, cmd.ProcessState, n.log.Name())
		}
	}
}

func (n *node) watch(process *proc.Process) {
	dismissed := make(chan struct{})
	n.process, n.dismissed = process, dismissed
	n.watching.Go(func() {
		select {
		case <-dismissed:
		case <-process.Done:
			n.fail(fmt.Errorf("%s exited by itself: %s; see %s", n.name, process.Cmd.ProcessState, n.log.Name()))
		}
	})
}

// end signals the process, if there is one, and waits for it to go. It needs n.mu.
func (n *node) end(signal syscall.Signal) error {
	process := n.process
	if process == nil {
		return nil
	}
	close(n.dismissed)
	n.watching.Wait()
	n.process = nil
	// Another program may be given the port.
	for _, l := range n.inbound {
		l.Retarget("")
	}
	if signal == syscall.SIGKILL {
		process.Kill()
		return nil
	}
	return process.Stop()
}

// restart ends the node with SIGKILL or SIGTERM, and starts it once down has returned.
func (n *node) restart(ctx context.Context, signal syscall.Signal, down func() error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.end(signal); err != nil {
		return err
	}
	if err := down(); err != nil {
		return err
	}
	return n.start(ctx)
}

// reconfigure adds to the node's configuration, and has it reloaded if the node runs.
func (n *node) reconfigure(more string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := os.WriteFile(n.path("syncline.yaml"), []byte(n.config+more), 0o600); err != nil || n.process == nil {
		return err
	}
	return n.process.Cmd.Process.Signal(syscall.SIGHUP)
}

// freeze holds every thread of the node still while meanwhile runs.
func (n *node) freeze(meanwhile func() error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.process == nil {
		return fmt.Errorf("%s is down", n.name)
	}
	process := n.process.Cmd.Process
	if err := process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	defer process.Signal(syscall.SIGCONT)
	if !proc.Until(func() bool { return stopped(process.Pid) }) {
		return fmt.Errorf("%s does not stop", n.name)
	}
	return meanwhile()
}

func stopped(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid)) // the pattern is valid
	for _, thread := range threads {
		if status, err := os.ReadFile(thread); err == nil && !bytes.Contains(status, []byte("State:\tT")) {
			return false
		}
	}
	return true
}
