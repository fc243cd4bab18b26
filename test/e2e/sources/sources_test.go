package sources_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/test/e2e"
)

// builtVariable hands the built binary to a test that is run again in a process of its own.
const builtVariable = "SYNCLINE_TEST_BINARY"

func TestMain(m *testing.M) {
	e2e.Binary = os.Getenv(builtVariable)
	if e2e.Binary != "" {
		m.Run()
		return
	}
	e2e.Main(m)
}

// stopped returns a platform whose devices each made count readings, ending an hour ago.
func stopped(cfg sim.Config, count int) *sim.Platform {
	cfg.End = time.Now().Add(-time.Hour).Truncate(time.Second)
	cfg.Start = cfg.End.Add(-time.Duration(count)*cfg.Period + time.Second)
	return sim.New(cfg)
}

func listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// river configures a source of that name for the simulated platform, with further keys.
func river(t *testing.T, platform *sim.Platform, keys ...string) string {
	return fmt.Sprintf(`
sources:
  river:
    url: %s/devices/{device}/readings?start={from}&end={to}
    devices: [%s]
    records: .data[]
    time: .ts
    %s`, listen(t, platform), strings.Join(platform.Devices(), ", "), strings.Join(keys, "\n    "))
}

// mirrors checks that lines of an export hold exactly the platform's rows, each once.
func mirrors(t *testing.T, export string, platform *sim.Platform, count int) {
	t.Helper()
	var got, want []string
	for line := range strings.Lines(export) {
		var record struct {
			Data struct{ Values json.RawMessage }
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		got = append(got, string(record.Data.Values))
	}
	for _, device := range platform.Devices() {
		for _, row := range platform.Rows(device, time.Time{}, time.Time{}) {
			want = append(want, string(row.AppendJSON(nil)))
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if len(want) != count || !slices.Equal(got, want) {
		t.Fatalf("the platform has %d rows of %d, and the %d readings are not those", len(want), count, len(got))
	}
}

func records(n *e2e.Node) (count int64) {
	var status node.Status
	n.JSON(&status, "status")
	for _, collection := range status.Collections {
		count += collection.Records
	}
	return count
}

func TestACrashBehindASilentCap(t *testing.T) {
	// The crash comes after each request in turn, until one has come after a commit.
	for answered, stored := 1, int64(0); stored == 0; answered++ {
		platform := stopped(
			sim.Config{Devices: []string{"a"}, Period: 10 * time.Second, Limit: 1000, NewestFirst: true}, 2500,
		)
		n := e2e.NewNode(t, river(t, platform, "limit: 1000"))
		platform.SetFault(func(_ http.ResponseWriter, r *http.Request) bool {
			if platform.Requests() > answered {
				<-r.Context().Done()
			}
			return false
		})
		p := n.Start("poll", "--once")
		e2e.Eventually(t, "a later page is asked for", func() bool { return platform.Requests() > answered })
		p.Kill()
		stored = records(n)
		platform.SetFault(nil)
		n.Run("poll", "--once")
		mirrors(t, n.Run("export", "river"), platform, 2500)
	}
}

func TestKilledAtAnyMoment(t *testing.T) {
	platform := stopped(sim.Config{Devices: sim.Names("d", 150), Period: time.Hour}, 101)
	// Without second looks, nothing would mend a cursor that had passed a reading.
	n := e2e.NewNode(t, river(t, platform, "lookback: 0", "window: 1d", "overlap: 1s"))
	for round := range 12 {
		reached, goal := make(chan struct{}), int64(70+round*7%13)
		var seen atomic.Int64
		platform.SetFault(func(http.ResponseWriter, *http.Request) bool {
			if seen.Add(1) == goal {
				close(reached)
			}
			return false
		})
		p := n.Start("poll", "--once")
		select {
		case <-reached:
		case <-p.Done:
		}
		p.Kill()
	}
	n.Run("poll", "--once")
	mirrors(t, n.Run("export", "river"), platform, 15_150)
}

func TestASecretReachesNoLogStatusOrOtherHost(t *testing.T) {
	other := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if text := fmt.Sprint(r.URL, r.Header); strings.Contains(text, "s3cret") {
			t.Errorf("the other host got %s", text)
		}
		fmt.Fprint(w, `{"data":[]}`)
	}))
	platform := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/cut":
			panic(http.ErrAbortHandler)
		case "/moved":
			http.Redirect(w, r, other+r.RequestURI, http.StatusFound)
		case "/linked":
			fmt.Fprintf(w, `{"data":[],"next":"%s/?%s"}`, other, r.URL.RawQuery)
		case "/elsewhere":
			fmt.Fprintf(w, `{"data":[],"next":"%s/page/2"}`, other)
		case "/echo":
			fmt.Fprintf(w, `<html><title>No access to %s for %s</title></html>`, r.URL, r.Header.Get("Authorization"))
		}
	}))
	n := e2e.NewNode(t, fmt.Sprintf(`
sources:
  river:
    url: %s/{device}?k=${KEY}
    auth: {bearer: s3cret-token}
    devices: [cut, moved, linked, elsewhere, echo]
    records: .data[]
    time: .ts
    paging: {next: .next}`, platform))
	n.Env = []string{"KEY=s3cret"}
	p, _ := n.Serve("--log-level", "debug")
	e2e.Eventually(t, "status shows the failures", func() bool {
		var status node.Status
		n.JSON(&status, "status")
		return status.Sources[0].Failing == 4
	})
	if err := p.Stop(); err != nil {
		t.Fatal(err)
	}
	shown := fmt.Sprint(
		p.Output(), n.Try("", "status"), n.Run("devices", "river"), n.Try("", "poll", "--dry-run", "--device", "e*"),
	)
	if strings.Contains(shown, "s3cret") || !strings.Contains(shown, "another host") ||
		!strings.Contains(shown, "HTML") {
		t.Error(shown)
	}
}

func TestADryRunStoresNothing(t *testing.T) {
	platform := stopped(sim.Config{Devices: sim.Names("d", 5), Period: time.Hour}, 4)
	n := e2e.NewNode(t, river(t, platform, "since: 10h"))
	sample := n.Try("", "poll", "--dry-run")
	if strings.Count(sample.Stdout, "\n") != 12 || !strings.Contains(sample.Stderr, "/devices/d1/readings?start=2") ||
		!strings.Contains(sample.Stderr, "3 of 5 devices") {
		t.Error(sample)
	}
	mirrors(t, n.Run("poll", "--once", "--dry-run"), platform, 20)
	if _, err := os.Stat(filepath.Join(n.Dir, "syncline-data")); err == nil {
		t.Error("the data directory was made")
	}
	n.Fail("there are: river", "poll", "--once", "lake")
	n.Fail("no device matches", "poll", "--once", "--device", "x")
}

func TestRowsAsideAreShownAndRetried(t *testing.T) {
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"t":"2026-01-02T03:00:00Z"},{"t":"2026-01-02 12:00"}]`)
	}))
	config := "sources:\n  river:\n    time: .t\n    url: " + url
	n := e2e.NewNode(t, config)
	n.Run("poll", "--once")
	if status, aside := n.Try(
		"", "status",
	), n.Run(
		"aside", "river",
	); !strings.Contains(status.Stdout, "1 row is set aside") ||
		!strings.Contains(aside, "timezone") {
		t.Fatal(status, aside)
	}
	n.WriteFile("syncline.yaml", config+"\n    timezone: Asia/Shanghai")
	n.Run("aside", "river", "--retry")
	n.Run("get", "river", "river/2026-01-02T04:00:00.000Z")
}

func TestCheckReadsTheDeviceList(t *testing.T) {
	n := e2e.NewNode(
		t, "sources:\n  river:\n    url: http://platform.test/{device}\n    time: .t\n    devices: sites.csv",
	)
	n.WriteFile("sites.csv", "id,period\na,10m\nb,often\n")
	n.Fail("syncline.yaml:5: sources.river.devices: sites.csv: line 3: device \"b\": period", "check")
}
