package records_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestOneRecordFromPutToDelete(t *testing.T) {
	n := e2e.NewNode(t, "")
	n.Fail(`tariffs has no record "a/é b"`, "get", "tariffs", "a/é b")
	n.Run("status")
	if _, err := os.Stat(filepath.Join(n.Dir, "syncline-data")); err == nil {
		t.Error("reading created the data directory")
	}
	if result := n.Try(`{ "v": 2882429806056571124 }`, "put", "tariffs", "a/é b", "-"); result.Code != 0 {
		t.Fatal(result)
	}
	if got := n.Run("get", "tariffs", "a/é b"); got != `{"v":2882429806056571124}` {
		t.Errorf("got %s", got)
	}
	n.Run("delete", "tariffs", "a/é b")
	n.Run("delete", "tariffs", "a/é b")
	n.Fail("was deleted", "get", "tariffs", "a/é b")
}

func TestExitCodes(t *testing.T) {
	n := e2e.NewNode(t, "")
	n.WriteFile("bad.yaml", "node: a\nlisen: b\n")
	for _, c := range []struct {
		args, message string
		code          int
	}{
		{"put c a [1]", "JSON object", 1},
		{"put ../c a {}", "not a collection name", 2},
		{"put _tokens a {}", "not a collection name", 2},
		{"put c a", "usage: syncline put COLLECTION ID JSON", 2},
		{"token lst", "unknown command", 2},
		{"check --config bad.yaml", `bad.yaml:2: lisen: unknown key; did you mean "listen"?`, 2},
		{"check --config absent.yaml", "absent.yaml", 2},
		{"delete c a", "no record", 3},
	} {
		if result := n.Fail(c.message, strings.Fields(c.args)...); result.Code != c.code {
			t.Errorf("%s: exit code %d, want %d", c.args, result.Code, c.code)
		}
	}
}

func TestProcessesThatCreateACollectionTogetherLoseNothing(t *testing.T) {
	n := e2e.NewNode(t, "")
	var writers sync.WaitGroup
	for i := range 12 {
		writers.Go(func() {
			if result := n.Try("", "put", "c", fmt.Sprint(i), "{}"); result.Code != 0 {
				t.Error(result)
			}
		})
	}
	writers.Wait()
	var status node.Status
	n.JSON(&status, "status")
	if len(status.Collections) != 1 || status.Collections[0].Records != 12 {
		t.Errorf("got %+v", status.Collections)
	}
}
