package node

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/server/metrics"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/source/poll"
)

func TestASourceOrSinkThatCannotReportHidesNoOther(t *testing.T) {
	platform := httptest.NewServer(http.NotFoundHandler())
	defer platform.Close()
	text := fmt.Sprintf(`
data: data
sources:
  broken: {url: '%s', time: .t}
  sound: {url: '%[1]s', time: .t}
sinks:
  broken: {http: {url: '%[1]s', tls: {ca: absent.pem}}}
  sound: {http: {url: '%[1]s'}}
`, platform.URL)
	cfg, err := config.Parse(filepath.Join(t.TempDir(), "syncline.yaml"), []byte(text))
	must(t, err)
	cfg.Sources[0].Value.Time = ".["

	status, err := open(t, func() (*config.Config, error) { return cfg, nil }, silent).Status(t.Context())
	must(t, err)
	var subjects []string
	for _, problem := range status.Problems {
		subjects = append(subjects, problem.Subject)
	}
	if !slices.Equal(subjects, []string{"source broken", "sink broken"}) {
		t.Errorf("the problems are %+v", status.Problems)
	}
	if len(status.Sources) != 1 || len(status.Sinks) != 1 {
		t.Errorf("the others are reported as %+v and %+v", status.Sources, status.Sinks)
	}
}

func TestMetricsSayWhichSourceIsFailing(t *testing.T) {
	platform := httptest.NewServer(http.NotFoundHandler())
	defer platform.Close()
	n := open(t, site{t.TempDir(), platform.URL}.config("edge", "asked=1h", "idle=1h"), silent)
	source, err := n.Source("asked")
	must(t, err)
	if source.NewRunner(poll.Options{Once: true}).Run(t.Context()) == nil {
		t.Fatal("the poll succeeded")
	}

	scrape := httptest.NewRecorder()
	request := &rest.Request{Request: httptest.NewRequest(http.MethodGet, "/-/metrics", nil)}
	must(t, metrics.Routes(n.metrics, n.probeStore).Routes[0].Handle(scrape, request))
	for _, want := range []string{`{source="asked"} 1`, `{source="idle"} 0`} {
		if !strings.Contains(scrape.Body.String(), "syncline_source_failing"+want) {
			t.Errorf("the metrics lack %s:\n%s", want, scrape.Body)
		}
	}
}
