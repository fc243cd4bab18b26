package docs

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/test/e2e"
)

// agency answers as the Environment Agency does, for gauges whose last upload ends at newest.
func agency(t *testing.T, newest time.Time) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		since, err := time.Parse(time.RFC3339, r.FormValue("since"))
		if err != nil {
			t.Error(err)
			return
		}
		fmt.Fprintln(w, "dateTime,measure,value")
		station := path.Base(path.Dir(r.URL.Path))
		for at := newest; at.After(since) && r.FormValue("_offset") == "0"; at = at.Add(-15 * time.Minute) {
			fmt.Fprintf(w, "%s,http://agency.example/id/measures/%s-level,0.250\n", at.Format(time.RFC3339), station)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheSourceInTheReadmeStoresNumbersAndAllowsForDailyUploads(t *testing.T) {
	source := e2e.ReadPage(t, "README.md").Section("A source").Code("yaml")[0]
	before, after, found := strings.Cut(source, "https://environment.data.gov.uk")
	if !found {
		t.Fatalf("the source is of another platform:\n%s", source)
	}
	for age, silent := range map[time.Duration]bool{25 * time.Hour: false, 40 * time.Hour: true} {
		n := e2e.NewNode(t, before+agency(t, time.Now().UTC().Add(-age).Truncate(15*time.Minute))+after)
		n.Run("poll", "--once")
		if readings := n.Run("export", "river", "--from", "2d"); !strings.Contains(readings, `{"value":0.250}`) {
			t.Errorf("want numbers, got:\n%.300s", readings)
		}
		status := fmt.Sprint(n.Try("", "status"))
		if strings.Contains(status, "silent") != silent ||
			strings.Contains(status, "nothing needs attention") == silent {
			t.Errorf("%s after an upload: %s", age, status)
		}
	}
}
