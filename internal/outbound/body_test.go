package outbound_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/syncline/syncline/internal/outbound"
)

func TestABodyThatIsCutShortIsNoAnswer(t *testing.T) {
	for _, length := range []string{"", "100"} {
		_, err := ask(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if length != "" {
				w.Header().Set("Content-Length", length)
			}
			_, _ = io.WriteString(w, "a,b\n1,2\n")
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}), "")()
		if !outbound.Temporary(err) {
			t.Errorf("length %q: %v", length, err)
		}
	}
}
