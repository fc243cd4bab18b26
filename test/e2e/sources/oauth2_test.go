package sources_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

// rotatingIssuer takes each refresh token once, and each access token for one request.
func rotatingIssuer(t *testing.T) http.HandlerFunc {
	var mu sync.Mutex
	var issued, used int
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/token":
			if given := r.PostFormValue("refresh_token"); given != fmt.Sprint("s3cret-refresh-", issued) {
				t.Errorf("%s was spent twice", given)
			}
			issued++
			fmt.Fprintf(w, `{"access_token":"s3cret-%d","refresh_token":"s3cret-refresh-%[1]d"}`, issued)
		case used == issued || r.Header.Get("Authorization") != fmt.Sprint("Bearer s3cret-", issued):
			w.WriteHeader(http.StatusUnauthorized)
		default:
			used = issued
			if r.URL.Path == "/rows" {
				fmt.Fprint(w, `[{"ts":"2024-03-01T05:00:00Z","level":1}]`)
			}
		}
	}
}

func TestEveryCommandKeepsARotatedRefreshToken(t *testing.T) {
	n := e2e.NewNode(t, fmt.Sprintf(`
x-auth: &auth {oauth2: {token_url: "%[1]s/token", client_id: gw, refresh_token: s3cret-refresh-0}}
sources:
  river: {url: "%[1]s/rows", auth: *auth, time: .ts}
sinks:
  river: {http: {url: "%[1]s/sink", auth: *auth}}
flows:
  warn:
    services:
      call: {class: control, reads: [river], http: {url: "%[1]s/service", auth: *auth}}`, listen(t, rotatingIssuer(t))))
	for _, command := range []string{
		"poll --dry-run", "poll --once", "sink deliver", "flow run warn",
		"poll --dry-run", "export river", "status --json",
	} {
		result := n.Try("", append(strings.Fields(command), "--log-level", "debug")...)
		failed := result.Code != 0 && command != "status --json"
		if failed || strings.Contains(fmt.Sprint(result), "s3cret") {
			t.Errorf("%s: %v", command, result)
		}
	}
	n.Fail("_oauth2", "export", "_oauth2")
}
