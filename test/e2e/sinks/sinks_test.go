package sinks_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/sink/sinktest"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func manual(t *testing.T) e2e.Page { return e2e.ReadPage(t, "docs/sinks.md") }

// query returns a query's rows, a line each.
func query(t *testing.T, database, statement string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), database+"&timezone=UTC")
	sinktest.Must(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), statement).ReadAll()
	sinktest.Must(t, err)
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		lines = append(lines, fmt.Sprintf("%s", row))
	}
	return strings.Join(lines, "\n")
}

func TestEveryExampleIsValid(t *testing.T) {
	for _, example := range manual(t).Code("yaml") {
		n := e2e.NewNode(t, example)
		n.Env = []string{"DB_PASSWORD=a", "HOOK_TOKEN=b", "INFLUX_TOKEN=c", "MQTT_PASSWORD=d"}
		sinktest.Contains(t, n.Run("check"), "1 sink")
	}
}

func TestGrafanaRecipe(t *testing.T) {
	database := servers.Postgres(t)
	platform := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"at":"2026-01-02T11:00:00+08:00","site":"dam-1","level":3.2,"flow":7},
			{"at":"2026-01-02T02:00:00Z","site":"dam-2","level":1}, {"at":"2025-01-02T02:00:00Z","site":"dam-2","level":9}]`)
	}))
	defer platform.Close()
	recipes := manual(t).Code("yaml")
	sinks := strings.NewReplacer("postgres://syncline@db.example/monitoring", database).
		Replace(recipes[0] + strings.TrimPrefix(recipes[1], "sinks:\n"))
	n := e2e.NewNode(t, sinks+fmt.Sprintf("sources: {readings: {url: %q, time: .at, device: .site}}", platform.URL))
	n.Env = []string{"DB_PASSWORD="}
	n.Run("poll", "--once")
	sinktest.Equal(
		t, n.Run("sink", "deliver"),
		"grafana: 3 records delivered, 0 waiting, 0 set aside.\nmeasures: 3 records delivered, 0 waiting, 0 set aside.",
	)

	// Grafana expands its macro to a range of this form.
	panel := strings.ReplaceAll(
		manual(t).Code("sql")[0], "$__timeFilter(time)",
		"time BETWEEN '2026-01-01T00:00:00Z' AND '2026-01-03T00:00:00Z'",
	)
	sinktest.Equal(t, query(t, database, panel), "[2026-01-02 02:00:00+00 dam-2 1]\n[2026-01-02 03:00:00+00 dam-1 3.2]")
	sinktest.Equal(
		t, query(t, database, "SELECT DISTINCT pg_typeof(time), pg_typeof(level) FROM readings"),
		"[timestamp with time zone double precision]",
	)
	sinktest.Contains(
		t, query(t, database, "SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = 'readings'::regclass"),
		`(device, "time")`,
	)
	sinktest.Equal(
		t, query(t, database, "SELECT measure, value FROM measures WHERE device = 'dam-1' ORDER BY 1"),
		"[flow 7]\n[level 3.2]",
	)
}

func TestOperatingASinkWhileServeRuns(t *testing.T) {
	var status, accepted atomic.Int32
	status.Store(http.StatusServiceUnavailable)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		answer := status.Load()
		if answer == http.StatusOK {
			accepted.Add(1)
		}
		w.WriteHeader(int(answer))
	}))
	defer hook.Close()
	n := e2e.NewNode(
		t,
		fmt.Sprintf(
			`sinks: {hook: {collection: c, http: {url: %q}}, file: {collection: c, sql: {url: "sqlite:out.db"}}}`,
			hook.URL,
		),
	)
	_, url := n.Serve()
	report := func() (status node.Status) {
		n.JSON(&status, "status")
		return status
	}
	n.Run("put", "c", "a", "{}")
	e2e.Eventually(t, "one sink fails and the other delivers", func() bool {
		sinks := report().Sinks
		return sinks[0].Backlog == 1 && sinks[0].LastError != "" && sinks[1].Delivered == 1
	})
	sinktest.Equal(t, n.Fail("503", "sink", "deliver").Code, 1)

	status.Store(http.StatusUnprocessableEntity)
	sinktest.Equal(t, n.Fail("set aside", "sink", "deliver", "hook").Code, 4)
	sinktest.Contains(t, n.Run("status"), `1 record is set aside; "a"`)
	sinktest.Contains(t, n.Run("sink", "aside", "hook"), "422")
	sinktest.Equal(t, n.Fail("not set aside", "sink", "retry", "hook", "b").Code, 3)
	sinktest.Equal(t, n.Fail("hook, file", "sink", "replay", "other").Code, 3)

	admin := n.Run("token", "create", "ops", "--admin")
	call := func(token, method, path string) string {
		request, err := http.NewRequestWithContext(t.Context(), method, url+"/-/sinks/"+path, nil)
		sinktest.Must(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		sinktest.Must(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return fmt.Sprintf("%d %s", response.StatusCode, body)
	}
	sinktest.Contains(t, call(admin, "GET", "hook/aside"), `200 {"records":[{"id":"a","reason":`)
	sinktest.Contains(t, call(admin, "GET", "hook"), `"setAside":1`)
	sinktest.Contains(t, call(admin, "GET", "other"), "404 ")
	sinktest.Contains(t, call(admin, "POST", "hook/dismiss"), "400 ")
	sinktest.Contains(t, call(n.Run("token", "create", "edge", "--allow", "*:rw"), "POST", "hook/retry"), "403 ")
	status.Store(http.StatusOK)
	sinktest.Contains(t, call(admin, "POST", "hook/retry?id=a"), `202 {"count":1}`)
	e2e.Eventually(t, "the retry succeeds", func() bool { return len(report().Problems) == 0 })
	sinktest.Equal(
		t, n.Run("sink", "replay", "hook", "--since", "1h"), "hook: 1 record delivered, 0 waiting, 0 set aside.",
	)
	sinktest.Equal(t, accepted.Load(), 2)

	status.Store(http.StatusBadRequest)
	sinktest.Contains(t, call(admin, "POST", "hook/replay"), "202 ")
	n.Fail("set aside", "sink", "deliver")
	sinktest.Equal(t, n.Run("sink", "dismiss", "hook", "--all"), "Dismissed 1 record.")
	sinktest.Equal(t, n.Run("sink", "aside", "hook"), "Nothing is set aside.")
}
