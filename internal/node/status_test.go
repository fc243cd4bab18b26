package node

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"

	"github.com/syncline/syncline/internal/config"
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
