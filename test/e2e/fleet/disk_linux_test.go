package fleet_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

// onSmallDisk gives a node a data directory of 8 MiB, and returns it.
func onSmallDisk(t *testing.T, n *e2e.Node) string {
	dir := filepath.Join(n.Dir, "syncline-data")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=8m"); err != nil {
		servers.Skip(t, "cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() {
		if err := unix.Unmount(dir, unix.MNT_DETACH); err != nil {
			t.Error(err)
		}
	})
	return dir
}

func statusOf(n *e2e.Node) (status node.Status) {
	n.JSON(&status, "status")
	return status
}

func recordsOf(n *e2e.Node, collection string) int64 {
	collections := statusOf(n).Collections
	at := slices.IndexFunc(collections, func(c node.CollectionStatus) bool { return c.Name == collection })
	if at >= 0 {
		return collections[at].Records
	}
	return 0
}

// backfill returns a source of so many readings, of about 450 bytes each on disk.
func backfill(t *testing.T, readings int) string {
	end := time.Now().Add(-time.Hour).Truncate(time.Minute)
	platform := httptest.NewServer(sim.New(sim.Config{
		Devices: []string{
			"dam",
		},
		Period: time.Minute,
		Start:  end.Add(-time.Duration(readings) * time.Minute),
		End:    end.Add(-time.Second),
	}))
	t.Cleanup(platform.Close)
	return fmt.Sprintf(`
sources:
  readings:
    url: %s/devices/{device}/readings?start={from}&end={to}
    devices: [dam]
    records: .data[]
    time: .ts
    since: 30d
    window: 12h
`, platform.URL)
}

func await(t *testing.T, p *proc.Process, pattern string) {
	t.Helper()
	if _, err := p.Await(pattern); err != nil {
		t.Fatal(err)
	}
}

func TestAnOutageFillsTheDiskAndNothingIsLost(t *testing.T) {
	t.Parallel()
	const readings = 20_000
	hub := e2e.NewNode(t, "")
	_, hubURL := hub.Serve()
	link := servers.NewProxy(t, strings.TrimPrefix(hubURL, "http://"))
	link.Cut()
	gateway := e2e.NewNode(t, backfill(t, readings)+fmt.Sprintf(`
collections: {readings: {keep: 1MB}}
peers: {hub: {url: "http://%s", token: %s}}`, link.Addr(), hub.Run("token", "create", "gw", "--allow", "readings:rw", "--allow", "tariffs:r")))
	onSmallDisk(t, gateway)
	hub.Run("put", "tariffs", "winter", `{}`)
	admin := gateway.Run("token", "create", "local", "--admin")
	serve, url := gateway.Serve()

	await(t, serve, "intake is paused")
	e2e.Eventually(t, "status tells of the pause and its cause", func() bool {
		text := gateway.Try("", "status").Stdout
		return strings.Contains(text, "intake is paused") && strings.Contains(text, "pruning waits for peer hub")
	})
	e2e.Eventually(
		t, "the API refuses writes",
		func() bool { return strings.HasPrefix(put(t, url+"/notes/records/a", admin, `{}`, ""), "507") },
	)

	edge := e2e.NewNode(t, "")
	edge.Env = []string{"SYNCLINE_TOKEN=" + admin}
	edge.Run("put", "notes", "b", `{}`)
	e2e.Eventually(
		t, "an edge's push is refused",
		func() bool { return strings.Contains(edge.Try("", "sync", url, "notes").Stderr, "disk is full") },
	)

	link.Mend()
	await(t, serve, "intake has resumed")
	e2e.Eventually(t, "the hub has every reading", func() bool { return recordsOf(hub, "readings") == readings })
	awaitRecord(t, gateway, "tariffs", "winter", `{}`)
	e2e.Eventually(t, "the gateway is within its keep", func() bool { return recordsOf(gateway, "readings") < 3000 })
	gateway.Run("verify")
	edge.Run("sync", url, "notes")
	gateway.Run("get", "notes", "b")
}

func TestAnotherProgramTakesTheLastByte(t *testing.T) {
	t.Parallel()
	t.Run("while the node runs", func(t *testing.T) { takeLastByte(t, false) })
	t.Run("while it is stopped", func(t *testing.T) { takeLastByte(t, true) })
}

func takeLastByte(t *testing.T, restarted bool) {
	t.Parallel()
	const readings = 7000 // more than the reserve
	open := make(chan struct{})
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-open:
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(webhook.Close)
	gateway := e2e.NewNode(t, backfill(t, readings)+fmt.Sprintf(`
collections: {readings: {keep: 100KB}}
sinks: {readings: {http: {url: %q}}}`, webhook.URL))
	dir := onSmallDisk(t, gateway)
	serve, _ := gateway.Serve()
	e2e.Eventually(t, "the readings are stored, and there is ballast", func() bool {
		_, err := os.Stat(filepath.Join(dir, "run", "ballast"))
		return err == nil && recordsOf(gateway, "readings") == readings
	})

	if restarted {
		if err := serve.Stop(); err != nil {
			t.Fatal(err)
		}
	}
	filler := filepath.Join(dir, "filler")
	if err := os.WriteFile(filler, make([]byte, 8<<20), 0o600); err == nil {
		t.Fatal("the disk is larger than it should be")
	}
	if restarted {
		serve, _ = gateway.Serve()
	}
	await(t, serve, "intake is paused")
	close(open)
	e2e.Eventually(t, "all is delivered and pruned", func() bool {
		return statusOf(gateway).Sinks[0].Backlog == 0 && recordsOf(gateway, "readings") < 300
	})
	await(t, serve, "intake has resumed")
	gateway.Run("put", "notes", "a", `{}`)
}
