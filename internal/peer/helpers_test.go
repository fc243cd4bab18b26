package peer_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/hub"
	"github.com/syncline/syncline/internal/peer/peertest"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/testkit/proc"
)

// c is the collection of the tests that need only one.
const c = "readings"

type node struct {
	*peertest.Node
	t *testing.T
}

func newNode(t *testing.T) node { return node{peertest.NewNode(t, peertest.SQLite), t} }

// pair returns a hub, an edge, and the edge's way to the hub under the given rules.
func pair(t *testing.T, rules ...string) (center, edge node, settings peer.Settings) {
	t.Parallel()
	center, edge = newNode(t), newNode(t)
	return center, edge, center.invite("edge", rules...)
}

func (n node) invite(name string, rules ...string) peer.Settings {
	return peer.Settings{URL: n.URL, Token: n.Token(name, rules...)}
}

func must[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (n node) write(collection string, changes ...store.Change) {
	n.t.Helper()
	if len(changes) > 0 {
		must[[]store.Outcome](n.t)(n.Store.Write(n.t.Context(), collection, changes...))
	}
}

func (n node) put(id, data string) { n.write(c, store.Change{ID: id, Data: record.Data(data)}) }

// noise returns data of about the given size that does not compress much.
func noise(size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = 'a' + byte(rand.IntN(26))
	}
	return fmt.Sprintf(`{"noise":%q}`, text)
}

func (n node) fill(prefix string, count int) {
	changes := make([]store.Change, count)
	for i := range changes {
		changes[i] = store.Change{ID: fmt.Sprintf("%s%06d", prefix, i), Data: record.Data(noise(100))}
	}
	n.write(c, changes...)
}

func (n node) getIn(collection, id string) store.Entry {
	return must[store.Entry](n.t)(n.Store.Get(n.t.Context(), collection, id))
}

func (n node) get(id string) string { return string(n.getIn(c, id).Data()) }

func (n node) shows(id, want string) {
	n.t.Helper()
	if n.get(id) != want {
		n.t.Errorf("%q shows %.80q, want %.80q", id, n.get(id), want)
	}
}

// sync runs as a new process does.
func (n node) sync(settings peer.Settings) *peer.Report {
	n.t.Helper()
	return must[*peer.Report](n.t)(n.Dial(settings).Sync(n.t.Context()))
}

func (n node) syncMoving(settings peer.Settings, sent, received int) *peer.Report {
	n.t.Helper()
	report := n.sync(settings)
	for _, moved := range report.Collections {
		sent, received = sent-moved.Sent, received-moved.Received
	}
	if sent != 0 || received != 0 {
		n.t.Errorf("sent %+d and received %+d more than expected: %+v", -sent, -received, report)
	}
	return report
}

// follow runs until stop, or the end of the test.
func (n node) follow(settings peer.Settings) (link *peer.Link, stop func() error) {
	link = n.Dial(settings)
	ctx, cancel := context.WithCancel(context.Background())
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = link.Follow(ctx)
	}()
	stop = func() error {
		cancel()
		<-done
		return err
	}
	n.t.Cleanup(func() {
		if err := stop(); err != nil {
			n.t.Error(err)
		}
	})
	return link, stop
}

func (n node) peerStatus() peer.Status {
	statuses := must[[]peer.Status](n.t)(peer.Statuses(n.t.Context(), n.Store, nil, time.Now()))
	if len(statuses) == 0 {
		return peer.Status{}
	}
	return statuses[0]
}

func (n node) edges() []hub.Edge {
	return must[[]hub.Edge](n.t)(hub.Edges(n.t.Context(), n.Store, n.Tokens, time.Now()))
}

func equal(a, b node) bool { return maps.EqualFunc(a.Export(c), b.Export(c), record.Set.Equal) }

func requireEqual(t *testing.T, records int, nodes ...node) {
	t.Helper()
	for i, n := range nodes {
		if got := len(n.Export(c)); got != records || !equal(n, nodes[0]) {
			t.Fatalf("node %d has %d records, and should have the same %d as node 0", i, got, records)
		}
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	if !proc.Until(condition) {
		t.Fatalf("gave up waiting until %s", what)
	}
}
