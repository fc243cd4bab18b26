//go:build unix

package cluster_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

// The flow counts the readings that it is given, so one given twice shows.
const sharedWork = `
sources:
  river:
    url: "%s/devices/{device}/readings?start={from}&end={to}"
    headers: {X-Node: "${NODE}"}
    devices: [%s]
    records: .data[]
    time: .ts
    since: 1h
    policy: fixed
    interval: 1s
flows:
  tally:
    trigger: {change: river}
    services:
      count:
        class: analyze
        reads: [river]
        run: [sh, -c, 'printf "{\"id\":\"%%s\",\"data\":{\"n\":%%d}}\n" "$$-$(date +%%s%%N)" $(wc -l)']
sinks:
  table:
    collection: river
    sql: {url: %q, table: readings, columns: {device: .data.device}}
`

// pollers records which node last asked for each device.
type pollers struct {
	mu       sync.Mutex
	byDevice map[string]string
}

func (p *pollers) see(_ http.ResponseWriter, r *http.Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.byDevice[r.URL.Path] = r.Header.Get("X-Node")
	return false
}

func (p *pollers) are(nodes ...string) func() bool {
	return func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return slices.Equal(slices.Compact(slices.Sorted(maps.Values(p.byDevice))), nodes)
	}
}

func TestNodesDivideTheWorkAndTakeOverFromOneKilledAndOnePaused(t *testing.T) {
	t.Parallel()
	devices := sim.Names("dam-", 16)
	platform, asking := sim.New(sim.Config{Devices: devices}), &pollers{byDevice: map[string]string{}}
	platform.SetFault(asking.see)
	server := httptest.NewServer(platform)
	t.Cleanup(server.Close)
	published := 0
	publish := func() {
		for _, device := range devices {
			platform.Publish(sim.Row{Device: device, Time: time.Now()})
			published++
		}
	}

	database := servers.Postgres(t)
	hub := e2e.NewNode(
		t, onPostgres(database)+fmt.Sprintf(sharedWork, server.URL, strings.Join(devices, ", "), database),
	)
	nodes := map[string]*proc.Process{}
	for _, name := range []string{"a", "b", "c"} {
		hub.Env = []string{"NODE=" + name}
		nodes[name], _ = hub.Serve()
	}
	e2e.Eventually(t, "all three poll", asking.are("a", "b", "c"))

	publish()
	nodes["a"].Kill()
	if err := nodes["b"].Cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	struck := time.Now()
	e2e.Eventually(t, "the third has every device", asking.are("c"))
	t.Logf("taken over in %s", time.Since(struck))

	publish()
	if err := nodes["b"].Cmd.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	e2e.Eventually(t, "the paused node has its share again", asking.are("b", "c"))
	publish()

	conn, err := pgx.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	var counted, delivered int
	e2e.Eventually(t, "every reading is stored, counted and delivered", func() bool {
		counted = 0
		for _, rest := range strings.Split(hub.Try("", "export", "tally-analyze").Stdout, `"n":`)[1:] {
			var n int
			_, _ = fmt.Sscanf(rest, "%d", &n)
			counted += n
		}
		return conn.QueryRow(t.Context(), `SELECT count(*) FROM readings`).Scan(&delivered) == nil &&
			min(counted, delivered) >= published
	})
	if stored := lines(
		hub.Run("export", "river"),
	); stored != published || counted != published ||
		delivered != published {
		t.Errorf("published %d, stored %d, counted %d, delivered %d", published, stored, counted, delivered)
	}
}
