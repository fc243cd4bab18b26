//go:build unix

package cluster_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func onPostgres(url string) string { return fmt.Sprintf("store: %q\n", url) }

// get returns the status and body of a request, or 0 if there was no answer.
func get(t *testing.T, url, token string) (int, string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		return 0, err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func lines(text string) int { return len(strings.Fields(strings.ReplaceAll(text, " ", ""))) }
