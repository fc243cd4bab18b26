package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/testkit/proc"
)

// trial is one benchmark's scratch directory and processes.
type trial struct {
	binary, dir string
	scale       float64
	started     []*proc.Process
	cleanups    []func() error
}

func (t *trial) run(benchmark func(*trial) error) error {
	if err := os.Mkdir(t.dir, 0o700); err != nil {
		return err
	}
	err := benchmark(t)
	for _, p := range t.started {
		_ = p.Stop() // the results are in
	}
	for _, cleanup := range t.cleanups {
		err = errors.Join(err, cleanup())
	}
	return errors.Join(err, os.RemoveAll(t.dir))
}

// scaled applies -scale to the usual size of the work.
func (t *trial) scaled(usual int) int { return max(1, int(float64(usual)*t.scale)) }

// newDir makes a directory for one node or peer, with config as its syncline.yaml unless empty.
func (t *trial) newDir(config string) (string, error) {
	dir, err := os.MkdirTemp(t.dir, "")
	if err == nil && config != "" {
		err = os.WriteFile(filepath.Join(dir, "syncline.yaml"), []byte(config), 0o600)
	}
	return dir, err
}

// syncline prepares a command in dir.
func (t *trial) syncline(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(t.binary, args...)
	cmd.Dir = dir
	return cmd
}

// output runs a syncline command and returns its stdout.
func (t *trial) output(dir string, args ...string) (string, error) {
	stdout, err := t.syncline(dir, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("syncline %q: %w: %s", args, err, exit.Stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

// start runs cmd in the background until the benchmark ends.
func (t *trial) start(cmd *exec.Cmd) (*proc.Process, error) {
	p, err := proc.Start(cmd)
	if err == nil {
		t.started = append(t.started, p)
	}
	return p, err
}

// serve starts a node on a free port and returns it with its URL.
func (t *trial) serve(dir string) (*proc.Process, string, error) {
	p, err := t.start(t.syncline(dir, "serve", "--listen", "127.0.0.1:0"))
	if err != nil {
		return nil, "", err
	}
	url, err := p.Await(`(?i)listening on (https?://[^\s/"]+)`)
	return p, url, err
}

// findPeer returns the path of a peer's program, or says that it is absent.
func findPeer(name string) (path string, found bool) {
	for _, candidate := range []string{filepath.Join("bench", ".peers", "bin", name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			path, err = filepath.Abs(path)
			return path, err == nil
		}
	}
	fmt.Printf("%s is absent; see docs/performance.md\n", name)
	return "", false
}

// cost is what a piece of work took.
type cost struct {
	wall, cpu time.Duration
	peak      int64 // bytes
}

func (c cost) String() string {
	return fmt.Sprintf("%.3f s, %.2f CPU s, %.1f MiB", c.wall.Seconds(), c.cpu.Seconds(), mebibytes(c.peak))
}

func (c cost) rate(items int) float64 { return float64(items) / c.wall.Seconds() }

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

// measure runs cmd to its end. Memory is sampled while it runs, since the
// kernel's figure for a finished child includes its parent's.
func measure(cmd *exec.Cmd) (cost, error) {
	began := time.Now()
	p, err := proc.Start(cmd)
	if err != nil {
		return cost{}, err
	}
	var spent cost
	for !p.Exited() {
		if peak, err := p.PeakMemory(); err == nil {
			spent.peak = peak
		}
		select {
		case <-p.Done:
		case <-time.After(min(time.Millisecond+time.Since(began)/10, 10*time.Millisecond)):
		}
	}
	spent.wall, spent.cpu = time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	if p.Err != nil {
		return spent, fmt.Errorf("%s: %w\n%s", cmd, p.Err, p.Output())
	}
	return spent, nil
}
