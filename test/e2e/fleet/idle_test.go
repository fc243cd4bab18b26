package fleet_test

import (
	"fmt"
	"io/fs"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/test/e2e"
)

// files describes everything under the nodes' directories, so that any write changes it.
func files(t *testing.T, nodes ...*e2e.Node) string {
	var listing strings.Builder
	for _, n := range nodes {
		err := filepath.WalkDir(n.Dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil {
				if info, err := entry.Info(); err == nil {
					fmt.Fprintln(&listing, path, info.Size(), info.ModTime())
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return listing.String()
}

func TestIdleNodesLeaveTheirDisksAlone(t *testing.T) {
	t.Parallel()
	platform := sim.New(sim.Config{})
	platform.Publish(sim.Row{Device: "dam", Time: time.Now().Truncate(time.Second).Add(-time.Minute)})
	server := httptest.NewServer(platform)
	t.Cleanup(server.Close)
	hub := e2e.NewNode(t, "")
	_, url := hub.Serve()
	gateway := e2e.NewNode(t, fmt.Sprintf(`
collections: {"*": {keep: 30d}}
sources:
  readings: {url: "%s/devices/{device}/readings?start={from}&end={to}", devices: [dam], records: ".data[]", time: .ts, policy: fixed, interval: 100ms}
flows:
  copy: {trigger: {change: [readings]}, services: {s: {class: collect, reads: [readings], jq: "{id, data}"}}}
peers:
  hub: {url: %q, token: %s, heartbeat: 100ms}
sinks:
  readings: {sql: {url: "sqlite:out.sqlite"}}`, server.URL, url, hub.Run("token", "create", "gw", "--allow", "*:rw")))
	gateway.Serve()
	e2e.Eventually(
		t, "the flow's output is on the hub", func() bool { return hub.Try("", "export", "copy-collect").Stdout != "" },
	)

	last, since := "", platform.Requests()
	e2e.Eventually(t, "30 queries pass without a write", func() bool {
		if now := files(t, hub, gateway); now != last {
			last, since = now, platform.Requests()
		}
		return platform.Requests() >= since+30
	})
}
