package operations

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

// TestEverySampleOpens guards the stored formats: each sample was made by an
// earlier release (see testdata/make-sample), and must never be made again.
func TestEverySampleOpens(t *testing.T) {
	t.Parallel()
	samples, _ := filepath.Glob("testdata/format-*")
	var current struct{ Format int }
	e2e.NewNode(t, "").JSON(&current, "version")
	if len(samples) != current.Format {
		t.Fatalf("there are %d samples for %d formats", len(samples), current.Format)
	}
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			hub, edge := e2e.NewNode(t, ""), e2e.NewNode(t, "")
			must(t, os.CopyFS(hub.Dir, os.DirFS(sample+"/hub")))
			must(t, os.CopyFS(edge.Dir, os.DirFS(sample+"/edge")))
			platform := httptest.NewServer(
				http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "[]") }),
			)
			defer platform.Close()
			wantIn(t, hub.Try("", "status").Stdout, "EDGE", "\nedge ")
			_, url := hub.Serve()
			edge.Env = []string{"HUB=" + url, "PLATFORM=" + platform.URL}

			checkSampleRecords(t, hub, edge)
			checkSampleRevocation(t, hub, url)
			checkSampleGoesOn(t, hub, edge)
		})
	}
}

func checkSampleRecords(t *testing.T, hub, edge *e2e.Node) {
	for _, n := range []*e2e.Node{hub, edge} {
		n.Run("integrity")
		wantIn(t, n.Run("get", "notes", "plain"), `{"n":9007199254740993,"text":"żółć"}`)
		wantIn(t, n.Run("get", "river", "dam-1/2026-01-02T03:00:00.000Z"),
			`{"device":"dam-1","time":"2026-01-02T03:00:00Z","values":{"ts":"2026-01-02T03:00:00Z","level":1.5}}`)
		wantIn(t, n.Run("get", "notes", "queued"), `{"n":4}`)
		wantIn(t, n.Run("conflicts", "notes"), `"disputed"`, `{"n":1}`, `{"n":2}`)
	}
	wantIn(t, edge.Run("conflicts", "notes", "--all"), `"settled"`, `"displaced"`)
	wantIn(t, edge.Run("export", "doubled"), `{"twice":14}`)
	wantIn(t, edge.Run("export", "device-status"), `"device":"dam-2"`, `"state":"silent"`)
	wantIn(t, edge.Run("devices", "river", "--json"), "2026-01-02T04:00:00Z")
	wantIn(t, edge.Run("aside", "river"), `{"ts":"never"}`)
	wantIn(t, edge.Run("priority", "list"), "dam-2", "high")
	wantIn(t, edge.Run("flow", "show", "levels", "1"), "succeeded", "publish")
	wantIn(t, edge.Run("sink", "aside", "table"), "refused")

	var status struct {
		Collections []struct {
			Name             string
			Records, Deleted int
			Pruned           struct{ Records int }
		}
	}
	edge.JSON(&status, "status")
	counts := map[string][3]int{}
	for _, c := range status.Collections {
		counts[c.Name] = [3]int{c.Records, c.Deleted, c.Pruned.Records}
	}
	if counts["notes"] != [3]int{5, 1, 0} || counts["scratch"] != [3]int{6, 0, 34} {
		t.Errorf("records, tombstones and pruned records are %v", counts)
	}
}

func checkSampleRevocation(t *testing.T, hub *e2e.Node, url string) {
	revoked, err := os.ReadFile(filepath.Join(hub.Dir, "revoked-token"))
	must(t, err)
	if result := syncWith(
		e2e.NewNode(t, ""), url, strings.TrimSpace(string(revoked)),
	); result.Code == 0 ||
		!strings.Contains(result.Stderr, "revoked") {
		t.Errorf("with the revoked token: %s", result)
	}
}

// checkSampleGoesOn shows that each cursor is honoured: nothing is done twice.
func checkSampleGoesOn(t *testing.T, hub, edge *e2e.Node) {
	edge.Run("put", "notes", "new", `{"n":5}`)
	wantIn(t, strings.Join(strings.Fields(edge.Run("sync", "hub")), " "), "notes 1 0", "river 0 0")
	wantIn(t, hub.Run("get", "notes", "new"), `{"n":5}`)
	edge.Run("verify", "hub")
	delivery := edge.Try("", "sink", "deliver", "table")
	wantIn(t, delivery.Stdout+delivery.Stderr, "1 record delivered")
	wantIn(t, edge.Run("flow", "run", "levels"), "Run 2 of levels: succeeded")
	edge.Run("poll", "--once")
	edge.Run("integrity")
}
