package operations

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

// fill imports records r0, r1 and so on.
func fill(t *testing.T, n *e2e.Node, collection string, count int) {
	t.Helper()
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, `{"id":"r%d","data":{"text":"reading number %[1]d"}}`+"\n", i)
	}
	if result := n.Try(lines.String(), "import", collection, "-"); result.Code != 0 {
		t.Fatal(result)
	}
}

func backUp(t *testing.T, n *e2e.Node) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "backup")
	n.Run("backup", dir)
	return dir
}

// syncWith syncs a node with a hub.
func syncWith(n *e2e.Node, url, token string) e2e.Result {
	n.Env = []string{"SYNCLINE_TOKEN=" + token}
	return n.Try("", "sync", url)
}

func TestABackupOfARunningNodeRestoresElsewhere(t *testing.T) {
	onEachStore(t, func(t *testing.T, newNode func() *e2e.Node) {
		old := newNode()
		fill(t, old, "readings", 6000)
		old.Run("delete", "readings", "r7")
		token := old.Run("token", "create", "me", "--admin")
		_, url := old.Serve()

		// Each transaction writes two records, so a torn snapshot has an odd number.
		write := func(i int) {
			body := fmt.Sprintf(`{"entries":[{"itemId":"%da","data":{}},{"itemId":"%[1]db","data":{}}]}`, i)
			if status, answer := request("PUT", url+"/pairs/transactions", token, body); status != 200 {
				t.Errorf("a write during the backup got %d %s", status, answer)
			}
		}
		write(0)
		var writing sync.WaitGroup
		writing.Go(func() {
			for i := range 100 {
				write(i + 1)
			}
		})
		dir := backUp(t, old)
		writing.Wait()
		wantIn(t, old.Run("backup", "--verify", dir), "complete", "2 collections")
		old.Fail("stop it first", "restore", "--replace", dir)

		for _, restored := range []*e2e.Node{newNode(), e2e.NewNode(t, "")} {
			wantIn(t, restored.Run("restore", dir), "revoke any that should not be: me")
			for _, command := range [][]string{{"export", "readings"}, {"token", "pin"}, {"token", "list", "--json"}} {
				if restored.Run(command...) != old.Run(command...) {
					t.Errorf("%v differs after the restore", command)
				}
			}
			if pairs := strings.Count(restored.Run("export", "pairs"), `"id"`); pairs == 0 || pairs%2 != 0 {
				t.Errorf("the snapshot has %d records", pairs)
			}
			restored.Run("integrity")
		}
	})
}

func TestARestoredHubIsRefilledAndKeepsItsTokens(t *testing.T) {
	onEachStore(t, func(t *testing.T, newNode func() *e2e.Node) {
		hub, edge := newNode(), e2e.NewNode(t, "")
		stolen, renewed := hub.Run(
			"token", "create", "stolen", "--admin",
		), hub.Run(
			"token", "create", "renewed", "--admin",
		)
		hub.Run("put", "notes", "a", `{"v":1}`)
		dir := backUp(t, hub)

		hub.Run("token", "revoke", "stolen")
		hub.Run("token", "revoke", "renewed")
		current := hub.Run("token", "create", "renewed", "--admin")
		hub.Run("put", "notes", "a", `{"v":"lost"}`)
		hub.Run("put", "notes", "b", `{"v":2}`)
		running, url := hub.Serve()
		if result := syncWith(edge, url, current); result.Code != 0 {
			t.Fatal(result)
		}
		must(t, running.Stop())
		hub.Run("put", "later", "c", `{"v":3}`)

		hub.Fail("add --replace", "restore", dir)
		var outcome struct {
			Replaced string
			Tokens   struct{ Revoked, Created []string }
		}
		hub.JSON(&outcome, "restore", "--replace", dir)
		if len(outcome.Tokens.Revoked) != 2 || fmt.Sprint(outcome.Tokens.Created) != "[renewed]" {
			t.Errorf("the restore reports %+v", outcome)
		}
		hub.Fail("", "get", "later", "c")
		got := e2e.NewNode(t, "").Run("--data", filepath.Join(hub.Dir, outcome.Replaced), "get", "later", "c")
		if got != `{"v":3}` {
			t.Errorf("what was replaced holds %s", got)
		}

		// This write must not take the name of the version that the edge has.
		hub.Run("put", "notes", "a", `{"v":"new"}`)
		_, url = hub.Serve()
		for _, revoked := range []string{stolen, renewed} {
			if status, _ := request("GET", url+"/-/collections", revoked, ""); status != 401 {
				t.Errorf("a revoked token got %d", status)
			}
		}
		syncWith(edge, url, current)
		wantIn(t, hub.Run("get", "notes", "b"), `{"v":2}`)
		wantIn(t, hub.Try("", "conflicts", "notes").Stdout, `"lost"`, `"new"`)
		hub.Run("token", "revoke", "renewed")
		hub.Run("integrity")
	})
}

func TestRestoringInTurnRevivesNoToken(t *testing.T) {
	t.Parallel()
	n := e2e.NewNode(t, "")
	n.Run("put", "notes", "a", "{}")
	before := backUp(t, n)
	n.Run("token", "create", "stolen", "--admin")
	during := backUp(t, n)
	n.Run("token", "revoke", "stolen")
	for _, dir := range []string{before, during} {
		n.Run("restore", "--replace", dir)
		if list := n.Run("token", "list"); strings.Contains(list, "stolen") {
			t.Errorf("the token is back: %s", list)
		}
	}
}

func TestABadBackupIsRefusedBeforeAnythingChanges(t *testing.T) {
	t.Parallel()
	n := e2e.NewNode(t, "")
	n.Fail("nothing to back up", "backup", "empty")
	n.Run("put", "alpha", "a", `{"v":1}`)
	fill(t, n, "zeta", 100)
	good := backUp(t, n)
	n.Fail("not empty", "backup", good)
	n.Fail(`no such collection in the backup: "alhpa"`, "restore", "--replace", good, "alhpa")
	n.Run("put", "alpha", "a", `{"v":2}`)

	for want, spoil := range map[string]func(dir string) error{
		"unfinished":             func(dir string) error { return os.Remove(dir + "/backup.json") },
		"backup.json is damaged": func(dir string) error { return os.Truncate(dir+"/backup.json", 100) },
		"zeta.db is missing":     func(dir string) error { return os.Remove(dir + "/zeta.db") },
		"zeta.db has changed":    func(dir string) error { return replaceIn(dir+"/zeta.db", "number 42", "number 43") },
		"upgrade Syncline":       func(dir string) error { return replaceIn(dir+"/backup.json", `"format": `, `"format": 99`) },
	} {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(good)))
		must(t, spoil(dir))
		n.Fail(want, "backup", "--verify", dir)
		n.Fail(want, "restore", "--replace", dir)
		wantIn(t, n.Run("get", "alpha", "a"), `{"v":2}`)
	}
}

func replaceIn(path, old, with string) error {
	content, err := os.ReadFile(path)
	if err != nil || !strings.Contains(string(content), old) {
		return fmt.Errorf("no %q in %s: %w", old, path, err)
	}
	return os.WriteFile(path, []byte(strings.ReplaceAll(string(content), old, with)), 0o600)
}
