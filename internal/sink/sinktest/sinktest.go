// Package sinktest runs sinks for tests, on a real store and from a configuration as users write it.
package sinktest

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/sink"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/testkit/proc"
)

// Name is the sink's name, and so its collection's and its table's.
const Name = "readings"

// Rig is a node with one sink.
type Rig struct {
	*sink.Sink
	Node *node.Node
	// Dir is the data directory.
	Dir string
	t   *testing.T
}

// New returns a rig on an empty store. The sink's keys are one line of YAML.
func New(t *testing.T, keys string) *Rig { return At(t, t.TempDir(), keys) }

// At is New for a given data directory.
func At(t *testing.T, dir, keys string) *Rig {
	t.Helper()
	r, err := Try(t, dir, keys)
	Must(t, err)
	return r
}

// Try is At for keys that may be wrong.
func Try(t *testing.T, dir, keys string) (*Rig, error) {
	cfg, err := config.Parse(
		filepath.Join(dir, config.DefaultFile), fmt.Appendf(nil, "node: gw\nsinks: {%s: {%s}}", Name, keys),
	)
	if err != nil {
		return nil, err
	}
	cfg.Data = config.Path(dir)
	n, err := node.Open(cfg, slog.New(slog.NewTextHandler(t.Output(), nil)))
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { Must(t, n.Close()) })
	s, err := n.Sink(Name)
	return &Rig{Sink: s, Node: n, Dir: dir, t: t}, err
}

// Put writes pairs of id and data in one transaction. Empty data deletes.
func (r *Rig) Put(pairs ...string) {
	r.t.Helper()
	var changes []store.Change
	for i := 0; i < len(pairs); i += 2 {
		change := store.Change{ID: pairs[i]}
		if pairs[i+1] != "" {
			change.Data = record.Data(pairs[i+1])
		}
		changes = append(changes, change)
	}
	_, err := r.Node.Store.Write(r.t.Context(), Name, changes...)
	Must(r.t, err)
}

// Series returns pairs for Put: ids of a prefix and a number, all with the same data.
func Series(prefix string, count int, data string) (pairs []string) {
	for i := range count {
		pairs = append(pairs, fmt.Sprintf("%s%03d", prefix, i), data)
	}
	return pairs
}

// Deliver flushes the sink, which must succeed.
func (r *Rig) Deliver() {
	r.t.Helper()
	Must(r.t, r.Flush(r.t.Context(), func() {}))
}

// Fail flushes the sink, which must fail with want in its error.
func (r *Rig) Fail(want string) error {
	r.t.Helper()
	err := r.Flush(r.t.Context(), func() {})
	Contains(r.t, fmt.Sprint(err), want)
	return err
}

// Start runs the sink, without its lease, until stop is called or the test ends.
func (r *Rig) Start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- r.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(stop)
	return stop
}

// Report returns the sink's status.
func (r *Rig) Report() sink.Status {
	r.t.Helper()
	status, err := r.Status(r.t.Context())
	Must(r.t, err)
	return status
}

// Await waits for the status to meet a condition.
func (r *Rig) Await(condition func(sink.Status) bool) {
	r.t.Helper()
	if !proc.Until(func() bool { return condition(r.Report()) }) {
		r.t.Fatalf("gave up waiting, at %+v", r.Report())
	}
}

// CaughtUp and Failing are conditions for Await.
func CaughtUp(s sink.Status) bool { return s.Backlog == 0 && s.FailingSince.IsZero() }
func Failing(s sink.Status) bool  { return !s.FailingSince.IsZero() }

// WantAside checks the records set aside, as pairs of id and a part of the reason.
func (r *Rig) WantAside(pairs ...string) {
	r.t.Helper()
	list, err := r.Aside(r.t.Context(), "", 1000)
	Must(r.t, err)
	if len(list) != len(pairs)/2 || r.Report().SetAside != int64(len(list)) {
		r.t.Fatalf("set aside, counted as %d: %+v\nwant %q", r.Report().SetAside, list, pairs)
	}
	for i, aside := range list {
		Equal(r.t, aside.ID, pairs[2*i])
		Contains(r.t, aside.Reason, pairs[2*i+1])
	}
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal ends the test at a difference.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

// Contains ends the test if text lacks a part.
func Contains(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("got %q, want it to contain %q", text, part)
	}
}
