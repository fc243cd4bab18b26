package draft_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/draft"
)

func FuzzAFinishedDraftLoads(f *testing.F) {
	for _, body := range []string{
		`{"next":"/?p=2","data":[{"ts":"2024-01-01T00:00:00Z","site":"a"}]}`, "Station;Date;Time\ns;2024-01-01;00:00Z\n",
		`<r><row site="s"><time>2024-01-01</time></row></r>`, `{"a-101":{"cm":[[1704067200,1]],"m":[]}}`, `{"h":{"time":["2024-01-01"],"v":[0]}}`,
		`[{"sensor":"1","columns":"ts,v","data":[["2024-01-01",1]]}]`, `{"next${A}":"/2","${B}":[{"ts":"2024-01-01"}]}`,
	} {
		f.Add(body)
	}
	var answer atomic.Pointer[string]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close") // so that the closed sockets linger on this side, and use up no ports
		_, _ = io.WriteString(w, *answer.Load())
	}))
	defer server.Close()
	f.Fuzz(func(t *testing.T, body string) {
		answer.Store(&body)
		d, err := draft.From(t.Context(), draft.Request{URL: server.URL})
		if err != nil || len(d.Left) > 0 {
			return
		}
		if _, err := config.Parse("draft.yaml", []byte(d.YAML)); err != nil {
			t.Errorf("%s%v", d.YAML, err)
		}
	})
}
