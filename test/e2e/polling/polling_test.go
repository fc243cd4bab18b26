package polling

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// river returns a node that asks for two devices once a day.
func river(t *testing.T, keys string) (*e2e.Node, *sim.Platform) {
	platform := sim.New(sim.Config{})
	server := httptest.NewServer(platform)
	t.Cleanup(server.Close)
	platform.Publish(
		sim.Row{Device: "dam-1", Time: time.Now().Add(-time.Hour)},
		sim.Row{Device: "well-1", Time: time.Now().Add(-time.Hour)},
	)
	return e2e.NewNode(t, fmt.Sprintf(`
sources:
  river:
    url: %s/devices/{device}/readings?start={from}&end={to}
    devices: [dam-1, well-1]
    records: .data[]
    time: .ts
    policy: fixed
    interval: 1d
    %s`, server.URL, keys)), platform
}

func awaitReadings(t *testing.T, n *e2e.Node, count int) {
	t.Helper()
	e2e.Eventually(
		t, fmt.Sprint(count, " readings"),
		func() bool { return strings.Count(n.Try("", "export", "river").Stdout, "\n") == count },
	)
}

func TestOrdersFromTheCommandLineReachARunningNode(t *testing.T) {
	t.Parallel()
	n, platform := river(t, "max_lag: {critical: 100ms}")
	n.Serve()
	awaitReadings(t, n, 2)

	platform.Publish(sim.Row{Device: "well-1", Time: time.Now().Add(-time.Minute)})
	n.Run("poll-now", "river", "well-*")
	awaitReadings(t, n, 3)

	platform.Publish(sim.Row{Device: "well-1", Time: time.Now().AddDate(0, 0, -40)})
	n.Run("refetch", "river", "--from", "41d", "--to", "39d")
	awaitReadings(t, n, 4)

	n.Run("priority", "set", "river", "dam-*", "Critical", "--for", "1h")
	platform.Publish(sim.Row{Device: "dam-1", Time: time.Now().Add(-time.Minute)})
	awaitReadings(t, n, 5)
	if list := n.Run("priority", "list"); !regexp.MustCompile(`river +dam-\* +critical`).MatchString(list) {
		t.Errorf("listed:\n%s", list)
	}
	n.Run("priority", "clear", "river", "dam-*")
	n.Fail("no priority was set", "priority", "clear", "river", "dam-*")
	n.Fail(`no device that matches "dma-1"`, "poll-now", "river", "dma-1")
	n.Fail("there are: river", "poll-now", "rivre")
	n.Fail("must not be after", "refetch", "river", "--from", "1d", "--to", "2d")
	n.Fail("is not one of", "priority", "set", "river", "*", "urgent")
}

func TestAnOrderWaitsForTheNextRunAndIsCarriedOutOnce(t *testing.T) {
	t.Parallel()
	n, platform := river(t, "")
	n.Run("poll", "--once")
	platform.Publish(sim.Row{Device: "dam-1", Time: time.Now().AddDate(0, 0, -40)})
	n.Run("refetch", "river", "dam-1", "--from", "41d", "--to", "39d")
	n.Run("poll", "--once")
	awaitReadings(t, n, 3)
	platform.Publish(sim.Row{Device: "dam-1", Time: time.Now().AddDate(0, 0, -40).Add(time.Hour)})
	n.Run("poll", "--once")
	awaitReadings(t, n, 3)
}

func TestOrdersOverHTTP(t *testing.T) {
	t.Parallel()
	n, platform := river(t, "")
	admin, reader := n.Run(
		"token", "create", "ops", "--admin",
	), n.Run(
		"token", "create", "reader", "--allow", "river:rw",
	)
	_, url := n.Serve()
	call := func(token, method, path, body string, status int, want string) {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), method, url+"/-/sources/"+path, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if text, _ := io.ReadAll(
			response.Body,
		); response.StatusCode != status ||
			!strings.Contains(string(text), want) {
			t.Errorf("%s %s: %d %s", method, path, response.StatusCode, text)
		}
	}
	awaitReadings(t, n, 2)
	old := time.Now().AddDate(0, 0, -10)
	platform.Publish(sim.Row{Device: "dam-1", Time: time.Now().Add(-time.Minute)}, sim.Row{Device: "dam-1", Time: old})
	call(admin, "POST", "river/poll", "", 202, "")
	awaitReadings(t, n, 3)
	call(
		admin, "POST", "river/refetch",
		fmt.Sprintf(`{"devices":["dam-1"],"from":%q}`, old.Add(-time.Hour).Format(time.RFC3339)), 202, "",
	)
	awaitReadings(t, n, 4)

	call(admin, "POST", "river/priorities", `{"devices":"dam-*","priority":"high"}`, 204, "")
	call(admin, "GET", "river/priorities", "", 200, `[{"devices":"dam-*","priority":"high"}]`)
	call(admin, "DELETE", "river/priorities?devices=dam-*", "", 204, "")
	call(admin, "GET", "river/priorities", "", 200, `[]`)

	call(reader, "POST", "river/poll", "", 403, "")
	call(admin, "POST", "lake/poll", "", 404, "lake")
	call(admin, "POST", "river/refetch", `{}`, 400, "from is required")
	call(admin, "POST", "river/priorities", `{"devices":"*"}`, 400, "priority")
	call(admin, "POST", "river/priorities", `{"devices":"*","priority":"top"}`, 400, "critical")
}

func TestCheckAndStatusSayWhenTheBudgetCannotMeetMaxLag(t *testing.T) {
	t.Parallel()
	n, _ := river(t, "max_lag: 1m\n    budget: 100/h")
	for _, command := range []string{"check", "status"} {
		if got := n.Try(
			"", command,
		); !strings.Contains(
			got.Stdout, "cannot meet max_lag for 2 devices: raise it to 127/h",
		) {
			t.Errorf("%s: %s", command, got)
		}
	}
}

func TestSimulate(t *testing.T) {
	t.Parallel()
	n, _ := river(t, "")
	trace := "device,measured_at,available_at\n"
	for hour := range 24 {
		trace += fmt.Sprintf("dam-1,2026-03-02T%02d:00:00Z,2026-03-02T%02[1]d:01:00Z\n", hour)
	}
	n.WriteFile("trace.csv", trace)
	table := n.Run(
		"simulate", "--trace", "trace.csv", "--polls", "polls.csv", "--svg", "curves.svg", "--lookback", "1h",
	)
	if !regexp.MustCompile(`(?s)adaptive .*slots .* 11m0? .*fixed +25 `).MatchString(table) {
		t.Errorf("printed:\n%s", table)
	}
	for name, start := range map[string]string{"polls.csv": "device,at,from,to\ndam-1,2026-03-02T00:01:00Z,", "curves.svg": "<svg"} {
		if text, err := os.ReadFile(filepath.Join(n.Dir, name)); !strings.HasPrefix(string(text), start) {
			t.Errorf("%s: %v: %.80s", name, err, text)
		}
	}

	var results []struct {
		Policy         string
		Readings, Lost int
	}
	n.Run("poll", "--once")
	n.JSON(&results, "simulate", "--collection", "river", "--source", "river")
	if len(results) != 3 || results[0].Policy != "fixed" || results[0].Readings != 2 || results[0].Lost != 0 {
		t.Errorf("from the collection: %+v", results)
	}
	n.Fail("is the trace itself", "simulate", "--trace", "trace.csv", "--polls", "./trace.csv")
	n.Fail("is not one of", "simulate", "--trace", "trace.csv", "--policy", "smart")
	n.Fail("must be from 0.2P to T", "simulate", "--trace", "trace.csv", "--x", "3P")
}
