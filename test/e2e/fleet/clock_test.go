package fleet_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/logwait"
	"github.com/syncline/syncline/internal/store/sqlite"
	"github.com/syncline/syncline/test/e2e"
)

// serveWithClock runs a gateway in this process, since a program's clock cannot be set from outside.
func serveWithClock(t *testing.T, dir string, now func() time.Time) *node.Node {
	cfg := must(config.Parse(filepath.Join(dir, "syncline.yaml"), []byte(example("gateway.yaml"))))
	cfg.Data, cfg.Listen.Address = config.Path(filepath.Join(dir, config.DefaultData)), "127.0.0.1:0"
	n := must(node.Open(cfg, slog.New(slog.DiscardHandler)))
	n.Store = store.New(
		sqlite.New(string(cfg.Data)),
		store.Options{Rules: func(collection string) store.Rules { return node.Rules(cfg, collection) }, Now: now},
	)
	n.Tokens, n.Waiter = keyring.New(n.Store), logwait.New(n.Store)
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- n.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		if errs := []error{<-ended, n.Close()}; errs[0] != nil || errs[1] != nil {
			t.Error(errs)
		}
	})
	return n
}

func TestAGatewayBootsAt1970(t *testing.T) {
	f := newFleet(t)
	files := f.enrol("gw-1")
	files.Run("put", "acks", "gw-1/note", `{"written":"before the boot"}`)
	files.Run("sync")
	hour := func(n int) string { return time.Now().Add(time.Duration(n) * time.Hour).Format(time.RFC3339) }
	f.hub.Run("put", "setpoints", "gw-1/expired", fmt.Sprintf(`{"limitKW":1,"until":%q}`, hour(-1)))
	f.hub.Run("put", "setpoints", "gw-1/later", fmt.Sprintf(`{"limitKW":2,"from":%q}`, hour(1)))
	f.hub.Run("put", "setpoints", "gw-1/now", fmt.Sprintf(`{"limitKW":3,"from":%q,"until":%q}`, hour(-1), hour(1)))

	t.Setenv("NODE", "gw-1")
	t.Setenv("HUB", f.url)
	t.Setenv("PLATFORM", f.platform)
	var behind atomic.Int64
	behind.Store(time.Now().UnixNano())
	gateway := serveWithClock(t, files.Dir, func() time.Time { return time.Now().Add(-time.Duration(behind.Load())) })

	// Sync works both ways, and a write dated 1970 replaces the earlier one.
	awaitRecord(t, files, "setpoints", "gw-1/expired", f.hub.Run("get", "setpoints", "gw-1/expired"))
	must(
		gateway.Store.Write(
			t.Context(), "acks", store.Change{ID: "gw-1/note", Data: record.Data(`{"written":"in 1970"}`)},
		),
	)
	awaitRecord(t, f.hub, "acks", "gw-1/note", `{"written":"in 1970"}`)
	if !slices.ContainsFunc(
		must(gateway.Status(t.Context())).Problems, func(p node.Problem) bool { return p.Subject == "clock" },
	) {
		t.Error("status does not mention the clock")
	}

	behind.Store(0)
	f.hub.Run("put", "setpoints", "gw-1/after", `{"limitKW":4}`)
	f.awaitSQL(`SELECT group_concat(id ORDER BY id) FROM acks`, "gw-1/after,gw-1/note,gw-1/now")
	e2e.Eventually(
		t, "the acknowledgements are sent",
		func() bool { return must(gateway.Status(t.Context())).Peers[0].Records == 0 },
	)
	for _, kept := range must(gateway.Kept(t.Context())) {
		if report := must(kept.Prune(t.Context())); report.Dropped > 0 {
			t.Errorf("setting the clock aged the records: %+v", report)
		}
	}
	awaitRecord(t, files, "acks", "gw-1/note", `{"written":"in 1970"}`)
	if conflicts := f.hub.Run("conflicts", "acks"); conflicts != "" {
		t.Errorf("conflicts: %s", conflicts)
	}
}
