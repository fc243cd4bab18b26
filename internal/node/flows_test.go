package node_test

import (
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
)

func TestAFlowThatCannotReportIsOneProblem(t *testing.T) {
	cfg, err := config.Parse(filepath.Join(t.TempDir(), config.DefaultFile), []byte(`data: .
flows:
  damaged: {services: {s: {class: collect, jq: .}}}
  sound: {services: {s: {class: collect, jq: .}}}
`))
	if err != nil {
		t.Fatal(err)
	}
	n, err := node.Open(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	if err := n.Store.SetCursor(t.Context(), "_flows", "state/damaged", []byte("{")); err != nil {
		t.Fatal(err)
	}
	status, err := n.Status(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if len(status.Flows) != 1 || status.Flows[0].Name != "sound" {
		t.Errorf("flows: %+v", status.Flows)
	}
	if p := status.Problems; len(p) != 1 || p[0].Subject != "flow damaged" ||
		!strings.Contains(p[0].Message, "is damaged") {
		t.Errorf("problems: %+v", p)
	}
}
