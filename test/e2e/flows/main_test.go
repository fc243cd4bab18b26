package flows_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// report is what plans and runs print.
type report struct {
	Run, Resumed   int
	Status         string
	Total, Sync    float64
	MissedDeadline bool
	Partitions     [][]string
	Services       map[string]struct{ ReadLock, ReadUnlock, ExecDone, WriteLock, WriteUnlock float64 }
}

// read returns a file in the node's directory, or "" if there is none.
func read(n *e2e.Node, name string) string {
	text, _ := os.ReadFile(filepath.Join(n.Dir, name))
	return string(text)
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	squeezed := strings.Join(strings.Fields(text), " ")
	for _, want := range wanted {
		if !strings.Contains(squeezed, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
