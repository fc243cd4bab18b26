package api

import (
	"testing"

	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// shell runs a script that uses curl and jq.
func shell(t *testing.T, n *e2e.Node, script string) string {
	t.Helper()
	servers.Program(t, "curl")
	servers.Program(t, "jq")
	return n.Shell(script)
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
