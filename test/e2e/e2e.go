// Package e2e is the harness of the tests that use the built binary as a user
// would. Each directory below holds the tests of one area.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/syncline/syncline/internal/cli" // so that a change to the product voids cached results
	"github.com/syncline/syncline/internal/testkit/proc"
)

// Binary is the path of the built syncline, which is also first on PATH.
var Binary string

// Main builds the binary and runs the tests. Call it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "syncline-e2e-")
	if err == nil {
		defer os.RemoveAll(dir)
		Binary = filepath.Join(dir, "syncline")
		err = proc.Build(Binary)
	}
	if err == nil {
		err = os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// Node is a working directory in which syncline runs, with its default data
// directory and configuration file.
type Node struct {
	Dir string
	// Env is added to the environment of each command.
	Env []string
	t   testing.TB
}

// NewNode returns a node in a new directory, with config as its syncline.yaml unless empty.
func NewNode(t testing.TB, config string) *Node {
	n := &Node{Dir: t.TempDir(), t: t}
	if config != "" {
		n.WriteFile("syncline.yaml", config)
	}
	return n
}

// WriteFile writes a file in the node's directory.
func (n *Node) WriteFile(name, content string) {
	n.t.Helper()
	if err := os.WriteFile(filepath.Join(n.Dir, name), []byte(content), 0o600); err != nil {
		n.t.Fatal(err)
	}
}

// Command prepares a syncline command.
func (n *Node) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, Binary, args...)
	cmd.Dir = n.Dir
	cmd.Env = append(cmd.Environ(), n.Env...)
	return cmd
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\nstdout: %s\nstderr: %s", r.Code, r.Stdout, r.Stderr)
}

// Try runs a command, which may fail, with the given stdin.
func (n *Node) Try(stdin string, args ...string) Result {
	n.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), proc.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := n.Command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		n.t.Fatalf("syncline %q: %v\n%s", args, err, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Run runs a command that must succeed, and returns its stdout without the last line end.
func (n *Node) Run(args ...string) string {
	n.t.Helper()
	result := n.Try("", args...)
	if result.Code != 0 {
		n.t.Fatalf("syncline %q: %s", args, result)
	}
	return strings.TrimSuffix(result.Stdout, "\n")
}

// Fail runs a command that must fail with want in its stderr.
func (n *Node) Fail(want string, args ...string) Result {
	n.t.Helper()
	result := n.Try("", args...)
	if result.Code == 0 || !strings.Contains(result.Stderr, want) {
		n.t.Fatalf("syncline %q should fail with %q: %s", args, want, result)
	}
	return result
}

// JSON runs a command with --json and decodes its report, whatever its exit code.
func (n *Node) JSON(report any, args ...string) {
	n.t.Helper()
	result := n.Try("", append(args, "--json")...)
	if err := json.Unmarshal([]byte(result.Stdout), report); err != nil {
		n.t.Fatalf("syncline %q: %v: %s", args, err, result)
	}
}

// Start runs a command in the background until the test ends, and shows its
// output if the test fails.
func (n *Node) Start(args ...string) *proc.Process {
	n.t.Helper()
	return n.start(n.Command(context.Background(), args...))
}

func (n *Node) start(cmd *exec.Cmd) *proc.Process {
	n.t.Helper()
	p, err := proc.Start(cmd)
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() {
		p.Kill()
		if n.t.Failed() {
			n.t.Logf("%q printed:\n%s", cmd.Args, p.Output())
		}
	})
	return p
}

// Serve starts serve on a free port, and returns it with its URL once it listens.
func (n *Node) Serve(args ...string) (*proc.Process, string) {
	n.t.Helper()
	p := n.Start(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	url, err := p.Await(`(?i)listening on (https?://[^\s/"]+)`)
	if err != nil {
		n.t.Fatal(err)
	}
	return p, url
}

// Eventually waits for a condition that another process brings about.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !proc.Until(condition) {
		t.Fatalf("gave up waiting until %s", what)
	}
}
