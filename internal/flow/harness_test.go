package flow_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/flow"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
)

// rig is a node with one flow, f.
type rig struct {
	*testing.T
	dir    string
	store  *store.Store
	runner *flow.Runner
	flow   *flow.Flow
}

func newRig(t *testing.T, settings string) *rig {
	r := &rig{T: t, dir: t.TempDir()}
	r.store = storetest.OpenDir(t, r.dir, store.Options{})
	r.configure(settings)
	return r
}

// configure takes the keys of flow f, indented by tabs.
func (r *rig) configure(settings string) {
	r.Helper()
	var err error
	r.runner, err = r.load("node: gw-1\ndata: .\nflows:\n f:" + strings.ReplaceAll(settings, "\t", "  "))
	r.check(err)
	r.flow = r.runner.Flows()[0]
}

func (r *rig) load(text string) (*flow.Runner, error) {
	cfg, err := config.Parse(filepath.Join(r.dir, "syncline.yaml"), []byte(text))
	if err != nil {
		return nil, err
	}
	runner, err := flow.New(cfg, r.store, slog.New(slog.DiscardHandler))
	return runner, cfg.Locate(err)
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(what string, got any, want string) {
	r.Helper()
	if text := fmt.Sprint(got); text != want {
		r.Errorf("%s:\n got %s\nwant %s", what, text, want)
	}
}

func (r *rig) contains(text, want string) {
	r.Helper()
	if !strings.Contains(text, want) {
		r.Errorf("got %q, want %q in it", text, want)
	}
}

func (r *rig) run(want flow.Status) *flow.Run {
	r.Helper()
	run, err := r.runner.Run(r.Context(), r.flow, r.flow.Config.Mechanism)
	r.check(err)
	if run.Status != want {
		r.Fatalf("the run %s: %+v", run.Status, run)
	}
	return run
}

// put deletes if data is empty.
func (r *rig) put(collection, id, data string) {
	r.Helper()
	change := store.Change{ID: id}
	if data != "" {
		change.Data = record.Data(data)
	}
	_, err := r.store.Write(r.Context(), collection, change)
	r.check(err)
}

// records lists the live records as ID=DATA.
func (r *rig) records(collection string) (records []string) {
	r.Helper()
	r.check(r.store.View(r.Context(), collection, func(snap *store.Snapshot) error {
		for entry, err := range snap.Scan(store.Range{}) {
			r.check(err)
			if entry.Live() {
				records = append(records, entry.ID+"="+string(entry.Data()))
			}
		}
		return nil
	}))
	return records
}

// witness is the keys of a service that notes the ids that it is given; see saw.
const witness = `class: control, writes: seen, slurp: true, jq: '{id: "ids", data: {ids: map(.id + if .deleted then "-" else "" end) | join(" ")}}'`

func (r *rig) saw(want string) {
	r.Helper()
	r.equal("the input", r.records("seen"), fmt.Sprintf(`[ids={"ids":%q}]`, want))
}

// follow runs the flow's triggers until stop is called or the test ends.
func (r *rig) follow() (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := r.runner.Follow(ctx, r.flow); ctx.Err() == nil {
			r.Errorf("follow: %v", err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	r.Cleanup(stop)
	return stop
}

// history lists the runs, oldest first, as TRIGGER@TIME.
func (r *rig) history() (runs []string) {
	r.Helper()
	all, err := r.runner.History(r.Context(), r.flow, 1000)
	r.check(err)
	for _, run := range all {
		runs = append([]string{string(run.Trigger) + "@" + run.StartedAt.Format("15:04:05")}, runs...)
	}
	return runs
}
