package api

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/syncline/syncline/e2e"
	"github.com/syncline/syncline/internal/testenv"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// shell runs a script in a node's directory, and returns its output. Any
// failing command fails the test.
func shell(t *testing.T, n *e2e.Node, script string) string {
	t.Helper()
	testenv.Program(t, "curl")
	testenv.Program(t, "jq")
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "bash"), "-euo", "pipefail", "-c", script)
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
