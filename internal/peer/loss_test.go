package peer_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/peertest"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/testkit/faultproxy"
)

// The cases in this file are those that users of other systems have lost data to.

func TestRestoredHubIsRefilled(t *testing.T) {
	center, edge, toHub := pair(t)
	edge.put("old", `{}`)
	edge.sync(toHub)
	yesterday := center.Backup()
	edge.put("from-edge", `{}`)
	center.put("from-hub", `{}`)
	edge.sync(toHub)

	center.Restore(yesterday)
	center.fill("new/", 10) // past the positions that the edge has seen
	if report := edge.sync(toHub); !report.Collections[0].Refilled {
		t.Errorf("the report does not tell of the refill: %+v", report)
	}
	requireEqual(t, 13, center, edge)
	edge.syncMoving(toHub, 0, 0)
}

func TestRestoredHubIsRefilledByAnIdleEdgeThatOnlyPushes(t *testing.T) {
	center, edge, toHub := pair(t, c+":w")
	empty := center.Backup()
	edge.fill("r", 5)
	edge.follow(toHub)
	eventually(t, "the hub has the readings", func() bool { return equal(center, edge) })
	center.Restore(empty)
	eventually(t, "the hub has them again", func() bool { return equal(center, edge) })
}

func TestRestoredEdgeGetsItsOwnWritesBack(t *testing.T) {
	center, edge, toHub := pair(t)
	edge.put("a", `{}`)
	running := edge.Dial(toHub)
	must[*peer.Report](t)(running.Sync(t.Context()))
	image := edge.Backup()
	edge.put("b", `{}`)
	must[*peer.Report](t)(running.Sync(t.Context()))

	edge.Restore(image)
	edge.put("c", `{}`)
	edge.syncMoving(toHub, 1, 1)
	requireEqual(t, 3, center, edge)
}

func TestLostReplyToAPush(t *testing.T) {
	center, edge, toHub := pair(t)
	edge.sync(toHub)
	edge.put("a", `{"v":1}`)
	var cuts atomic.Int32
	center.SetProxy(peertest.CutReplies(0, func() {
		cuts.Add(1)
		center.SetProxy(nil)
	}))
	edge.syncMoving(toHub, 1, 0)
	if entry := center.getIn(c, "a"); cuts.Load() != 1 || len(entry.Versions) != 1 || entry.Seq != 1 {
		t.Errorf("after %d cuts the hub holds %+v, want one version logged once", cuts.Load(), entry)
	}
}

func TestEditWhileItsPushIsInFlight(t *testing.T) {
	center, edge, toHub := pair(t)
	edge.sync(toHub)
	edge.put("a", `{"v":1}`)
	edit := sync.OnceFunc(func() { edge.put("a", `{"v":2}`) })
	center.SetProxy(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		edit()
		next.ServeHTTP(w, r)
	})
	edge.sync(toHub)
	edge.shows("a", `{"v":2}`)
	edge.sync(toHub)
	requireEqual(t, 1, center, edge)
	if versions := center.getIn(c, "a").Versions; len(versions) != 1 || string(versions[0].Data) != `{"v":2}` {
		t.Errorf("the hub holds %v, want only the later edit", versions)
	}
}

func TestEditOfARecordFromTheFutureStands(t *testing.T) {
	center, a, toHub := pair(t)
	b := newNode(t)
	a.write(
		c,
		store.Change{
			ID:        "setpoint",
			Data:      record.Data(`{"by":"a"}`),
			UpdatedAt: time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC),
		},
	)
	pushed, noted := a.sync(toHub).Skew, center.edges()[0].Skew
	pulled := b.sync(toHub).Skew
	for who, warnings := range map[string][]string{
		"the writer": pushed.Warnings(), "the reader": pulled.Warnings(),
		"the reader's status": b.peerStatus().Skew.Warnings(), "the hub": noted.Warnings(),
	} {
		if len(warnings) != 1 || !strings.Contains(warnings[0], `"setpoint" is dated 2099`) {
			t.Errorf("%s reports %q", who, warnings)
		}
	}
	b.put("setpoint", `{"by":"b"}`)
	b.sync(toHub)
	a.sync(toHub)
	requireEqual(t, 1, center, a, b)
	if entry := a.getIn(c, "setpoint"); entry.Versions.Conflict() || string(entry.Data()) != `{"by":"b"}` {
		t.Errorf("got %v, want the later edit alone", entry.Versions)
	}
}

func TestEdgeReturnsAfterMonths(t *testing.T) {
	center, edge, toHub := pair(t)
	edge.fill("r", 3)
	edge.sync(toHub)
	center.write(c, store.Change{ID: "r000000"}, store.Change{ID: "r000001"})
	center.Restore(center.Backup()) // the hub has moved to another machine since
	center.fill("other/", 50)
	edge.put("own", `{"v":1}`)
	edge.syncMoving(toHub, 1, 52)
	requireEqual(t, 54, center, edge)
	center.shows("r000000", "")
	edge.shows("r000001", "")
	center.shows("own", `{"v":1}`)
}

func TestRefusedRecordHoldsUpNothingAndArrivesLater(t *testing.T) {
	small := store.Rules{MaxData: 1000}
	for name, test := range map[string]struct {
		direction config.Direction
		restrict  func(center, edge node)
		reason    string
	}{
		"proxy": {config.Push, func(center, _ node) { center.SetProxy(peertest.LimitBodies(20_000)) }, "413"},
		"hub":   {config.Push, func(center, _ node) { center.SetRules(small) }, "max_record"},
		"edge":  {config.Pull, func(_, edge node) { edge.SetRules(small) }, "max_record"},
	} {
		t.Run(name, func(t *testing.T) {
			center, edge, toHub := pair(t)
			from, to := edge, center
			if test.direction == config.Pull {
				from, to = center, edge
			}
			from.fill("a", 500)
			from.put("large", noise(50_000))
			from.fill("z", 500)
			test.restrict(center, edge)
			for range 2 {
				report := edge.sync(toHub)
				if r := report.Refused; report.Complete() || len(r) != 1 || r[0].ID != "large" ||
					r[0].Direction != test.direction ||
					!strings.Contains(r[0].Reason, test.reason) {
					t.Fatalf("refused %+v", r)
				}
				if got, aside := len(to.Export(c)), edge.peerStatus().Refused; got != 1000 || aside != 1 {
					t.Fatalf("%d records arrived and %d are set aside, want 1000 and 1", got, aside)
				}
			}
			center.SetProxy(nil)
			to.SetRules(store.DefaultRules)
			if report := edge.sync(toHub); !report.Complete() || edge.peerStatus().Refused != 0 {
				t.Errorf("still refused: %+v", report.Refused)
			}
			requireEqual(t, 1001, center, edge)
		})
	}
}

func TestSilentConnectionIsGivenUp(t *testing.T) {
	center, edge, toHub := pair(t)
	relay := must[*faultproxy.Proxy](t)(faultproxy.New(strings.TrimPrefix(center.URL, "http://")))
	t.Cleanup(relay.Close)
	toHub.URL, toHub.Heartbeat = "http://"+relay.Addr(), config.MinHeartbeat
	edge.follow(toHub)
	eventually(t, "the edge follows", func() bool { return edge.peerStatus().Following })

	relay.Stall()
	center.put("down", `{}`)
	edge.put("up", `{}`)
	eventually(
		t, "the edge gives the connection up",
		func() bool { return strings.Contains(edge.peerStatus().Error, "silent") },
	)
	relay.Mend()
	eventually(t, "both have both records", func() bool { return edge.get("down") != "" && center.get("up") != "" })
	eventually(t, "the error is cleared", func() bool { return edge.peerStatus().Error == "" })
}

func TestAwkwardIDsAndValuesStayExact(t *testing.T) {
	center, edge, toHub := pair(t)
	other := newNode(t)
	ids := []string{
		"a+b",
		"a b",
		"a/b",
		"a%2Fb",
		"..",
		".",
		"\u00e9",
		"e\u0301",
		"\u00e8",
		"a\x00b",
		"<&>",
		strings.Repeat("\u00e9", record.MaxIDBytes/2),
	}
	data := func(i int) string { return fmt.Sprintf(`{"i":%d,"n":9223372036854775807,"x":1.10,"s":"\u00e9<"}`, i) }
	for i, id := range ids {
		edge.put(id, data(i))
	}
	edge.sync(toHub)
	other.sync(toHub)
	requireEqual(t, len(ids), center, edge, other)
	for i, id := range ids {
		other.shows(id, data(i))
	}
	if differences := other.verify(toHub); len(differences) > 0 {
		t.Errorf("verify finds %v", differences)
	}
}

func TestWideningBringsOlderRecords(t *testing.T) {
	choose := func(direction config.Direction, prefix string) peer.Selection {
		return peer.Selection{{Collection: c, Direction: direction, Prefix: prefix}}
	}
	for name, narrow := range map[string]struct {
		selection peer.Selection
		rule      string
		hub, edge int
	}{
		"prefix":          {choose(config.Both, "gw-1/"), c + ":rw", 3, 3},
		"push only":       {choose(config.Push, ""), c + ":rw", 4, 2},
		"pull only":       {choose(config.Pull, ""), c + ":rw", 2, 4},
		"token's prefix":  {nil, c + ":rw:gw-1/", 3, 3},
		"read-only token": {nil, c + ":r", 2, 4},
		"other token":     {nil, "prices:rw", 2, 2},
	} {
		t.Run(name, func(t *testing.T) {
			center, edge, toHub := pair(t, narrow.rule)
			for _, prefix := range []string{"gw-17/", "gw-1/"} {
				center.put(prefix+"hub", `{}`)
				edge.put(prefix+"edge", `{}`)
			}
			toHub.Selection = narrow.selection
			edge.sync(toHub)
			if onHub, onEdge := len(
				center.Export(c),
			), len(
				edge.Export(c),
			); onHub != narrow.hub ||
				onEdge != narrow.edge {
				t.Fatalf(
					"the hub has %d records and the edge %d, want %d and %d", onHub, onEdge, narrow.hub, narrow.edge,
				)
			}
			edge.sync(center.invite("wider", c+":rw"))
			requireEqual(t, 4, center, edge)
		})
	}
}

func TestClonedEdgesBothKeepTheirWrites(t *testing.T) {
	center, edge, toHub := pair(t)
	edge.put("shared", `{"by":"original"}`)
	edge.sync(toHub)
	twin := newNode(t)
	twin.Restore(edge.Backup())
	for name, n := range map[string]node{"edge": edge, "twin": twin} {
		n.put(name, `{}`)
		n.put("shared", fmt.Sprintf(`{"by":%q}`, name))
	}
	for _, n := range []node{edge, twin, edge} {
		n.sync(toHub)
	}
	requireEqual(t, 3, center, edge, twin)
	if versions := center.getIn(c, "shared").Versions; len(versions) != 2 {
		t.Errorf("got %v, want both edits in conflict", versions)
	}
}
