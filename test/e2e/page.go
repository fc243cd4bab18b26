package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/internal/testkit/servers"
)

// Root is the project's directory, as seen from an area's tests.
const Root = "../../.."

// Page is the Markdown of a page of the manual, or of a part of one.
type Page string

// ReadPage reads a page by its path in the project.
func ReadPage(t testing.TB, path string) Page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root, path))
	if err != nil {
		t.Fatal(err)
	}
	return Page(text)
}

// Section returns what stands under a second-level heading.
func (p Page) Section(heading string) Page {
	_, section, _ := strings.Cut(string(p), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	return Page(section)
}

// Block is a fenced block of code or output.
type Block struct{ Language, Text string }

var fence = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")

// Blocks returns the fenced blocks in order.
func (p Page) Blocks() (blocks []Block) {
	for _, match := range fence.FindAllStringSubmatch(string(p), -1) {
		blocks = append(blocks, Block{Language: match[1], Text: match[2]})
	}
	return blocks
}

// Code returns the text of each block in one language.
func (p Page) Code(language string) (texts []string) {
	for _, block := range p.Blocks() {
		if block.Language == language {
			texts = append(texts, block.Text)
		}
	}
	return texts
}

// Prose returns the page without its fenced blocks.
func (p Page) Prose() string { return fence.ReplaceAllString(string(p), "") }

// Shell runs a bash script in the node's directory, and returns its output.
// Any failing command fails the test.
func (n *Node) Shell(script string) string {
	n.t.Helper()
	output, err := n.bash(script).CombinedOutput()
	if err != nil {
		n.t.Fatalf("%s\n%v:\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// StartShell is Start for a script, which must exec its last command to be stopped with it.
func (n *Node) StartShell(script string) *proc.Process {
	n.t.Helper()
	return n.start(n.bash(script))
}

func (n *Node) bash(script string) *exec.Cmd {
	n.t.Helper()
	cmd := exec.CommandContext(n.t.Context(), servers.Program(n.t, "bash"), "-euo", "pipefail", "-c", script)
	cmd.Dir = n.Dir
	cmd.Env = append(append(cmd.Environ(), "no_proxy=*"), n.Env...)
	return cmd
}
