package api

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/syncline/syncline/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
}

// shell runs a script in a node's directory, and returns its output. Any
// failing command fails the test.
func shell(t *testing.T, n *e2e.Node, script string) string {
	t.Helper()
	need(t, "bash", "curl", "jq")
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir = n.Dir
	cmd.Env = append(append(cmd.Environ(), "no_proxy=*"), n.Env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	return strings.TrimSpace(string(output))
}

// asAdmin starts a script with the variable NODE and the function api.
func asAdmin(n *e2e.Node, url string) string {
	return "NODE=" + url + `
api() { curl -sS -H "Authorization: Bearer ` + n.Run("token", "create", "ops", "--admin") + `" "$@"; }
`
}

func want(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got:\n%s\nwant:\n%s", got, want)
	}
}
