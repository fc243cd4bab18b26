// Package operations tests what an operator does to a node: reloads, backups,
// upgrades and installs.
package operations

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// onEachStore runs a test with a maker of nodes, each on an empty store of its own.
func onEachStore(t *testing.T, test func(t *testing.T, newNode func() *e2e.Node)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		test(t, func() *e2e.Node { return e2e.NewNode(t, "") })
	})
	t.Run("postgres", func(t *testing.T) {
		test(t, func() *e2e.Node { return e2e.NewNode(t, "store: "+servers.Postgres(t)) })
	})
}

func inData(n *e2e.Node, name string) string { return filepath.Join(n.Dir, "syncline-data", name) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// request returns the status and body of the answer, or 0 and the error.
func request(method, url, token, body string) (int, string) {
	r, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Content-Type", "application/json")
	answer, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err != nil {
		return 0, err.Error()
	}
	return answer.StatusCode, string(text)
}
