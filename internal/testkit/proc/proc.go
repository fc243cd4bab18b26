// Package proc runs programs for tests and benchmarks, and watches their output.
package proc

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"time"
)

// Patience bounds every wait, generously, since only a failure reaches it.
const Patience = 90 * time.Second

// Build compiles the syncline binary to path, as it is released but for any
// flags of go build. It must run inside the module.
func Build(path string, flags ...string) error {
	build := exec.Command("go", "build", "-o", path)
	build.Args = append(append(build.Args, flags...), "github.com/syncline/syncline/cmd/syncline")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build syncline: %w\n%s", err, output)
	}
	return nil
}

// Process is a program running in the background.
type Process struct {
	Cmd *exec.Cmd
	// Done is closed once the program has exited; Err then says how.
	Done chan struct{}
	Err  error

	mu     sync.Mutex
	output bytes.Buffer
}

// Start starts cmd and collects those of its outputs that are not redirected.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{Cmd: cmd, Done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = p
	}
	if cmd.Stderr == nil {
		cmd.Stderr = p
	}
	cmd.WaitDelay = time.Second // a child of the program may keep the pipes open
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.Err = cmd.Wait()
		close(p.Done)
	}()
	return p, nil
}

func (p *Process) Write(output []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(output)
}

// Output returns all that the program has printed so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Await waits for the output to match pattern, and returns the last group of the match.
func (p *Process) Await(pattern string) (string, error) {
	wanted := regexp.MustCompile(pattern)
	var match []string
	Until(func() bool {
		exited := p.Exited()
		match = wanted.FindStringSubmatch(p.Output())
		return match != nil || exited
	})
	if match == nil {
		return "", fmt.Errorf("%s did not print %q; its output:\n%s", p.Cmd, pattern, p.Output())
	}
	return match[len(match)-1], nil
}

// Exited reports whether the program has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.Done:
		return true
	default:
		return false
	}
}

// Kill is kill -9, and waits for the end.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // fails only if it has ended already
	<-p.Done
}

// Stop asks for a graceful stop and returns how the program ended.
func (p *Process) Stop() error {
	_ = p.Cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended already
	if !Until(p.Exited) {
		p.Kill()
		return fmt.Errorf("%s did not stop within %s", p.Cmd, Patience)
	}
	return p.Err
}

// PeakMemory returns the most memory that the running program has held, in
// bytes. It needs Linux.
func (p *Process) PeakMemory() (int64, error) { return p.statusBytes("VmHWM") }

// Memory returns the running program's resident memory, in bytes. It needs Linux.
func (p *Process) Memory() (int64, error) { return p.statusBytes("VmRSS") }

// PrivateMemory returns the part of Memory that is not pages of files, which the kernel shares and can drop.
func (p *Process) PrivateMemory() (int64, error) { return p.statusBytes("RssAnon") }

func (p *Process) statusBytes(field string) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, value, _ := bytes.Cut(status, []byte(field+":"))
	var kib int64
	_, err = fmt.Sscan(string(value), &kib)
	return kib << 10, err
}

// Until waits for a condition outside this process, and reports whether it came true in time.
func Until(condition func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
