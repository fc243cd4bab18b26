package peer_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/hub"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/upkeep/keep"
)

// prunes drops all that may go, and checks how much that was and who held the rest.
func (n node) prunes(dropped int64, heldBy string, configured ...peer.Settings) {
	n.t.Helper()
	all := keep.Collection{
		Store: n.Store,
		Name:  c,
		Keep:  config.Keep{Size: 1},
		Claims: func(ctx context.Context) ([]store.Claim, error) {
			return slices.Concat(
				must[[]store.Claim](n.t)(peer.Claims(ctx, n.Store, configured, c)),
				must[[]store.Claim](n.t)(hub.Claims(ctx, n.Store, n.Tokens, c, []string{"dashboard"}))), nil
		},
	}
	report := must[keep.Report](n.t)(all.Prune(n.t.Context()))
	var holders []string
	for _, held := range report.ClaimedBy {
		holders = append(holders, held.By)
	}
	if got := strings.Join(holders, ", "); report.Dropped != dropped || got != heldBy {
		n.t.Fatalf("dropped %d, held by %q; want %d, held by %q", report.Dropped, got, dropped, heldBy)
	}
}

func (n node) differences(settings peer.Settings) (ids []string) {
	n.t.Helper()
	must[*peer.Verdict](n.t)(n.Dial(settings).Verify(n.t.Context(), func(d peer.Difference) error {
		ids = append(ids, d.ID)
		return nil
	}))
	return ids
}

func TestAnEdgePrunesOnlyWhatItsPeerHasStored(t *testing.T) {
	center, edge, settings := pair(t, c+":rw:gw/")
	settings.Name = "hub"
	center.SetRules(store.Rules{MaxData: 1000})
	edge.fill("gw/", 50)
	edge.put("gw/large", noise(2000))
	edge.put("withheld", `{}`)
	edge.prunes(0, "peer hub", settings)
	edge.sync(settings)
	edge.prunes(50, "peer hub", settings)

	center.SetRules(store.DefaultRules)
	edge.sync(settings)
	edge.prunes(1, "peer hub", settings)
	edge.shows("withheld", `{}`)
	edge.syncMoving(settings, 0, 0)
	if len(center.Export(c)) != 51 {
		t.Fatal("the hub has lost records")
	}
}

func TestAHubWaitsForEveryEdgeThatMayPull(t *testing.T) {
	center, edge, settings := pair(t, c+":r")
	pusher, pushing := newNode(t), center.invite("pusher", c+":rw")
	pushing.Selection = peer.Selection{{Collection: c, Direction: config.Push}}
	center.invite("other-prefix", c+":r:elsewhere/")
	center.invite("writer", c+":w")
	center.invite("dashboard", c+":r")
	center.invite("admin")
	center.fill("r/", 10)
	center.put("large", noise(2000))

	center.prunes(0, "edge edge, edge pusher")
	pusher.sync(pushing)
	edge.differences(settings)
	center.prunes(0, "edge edge")
	edge.SetRules(store.Rules{MaxData: 1000})
	edge.sync(settings)
	center.prunes(0, "edge edge")
	edge.SetRules(store.DefaultRules)
	edge.sync(settings)
	center.prunes(11, "")
}

func TestVerifyAndRepairRespectBothHorizons(t *testing.T) {
	center, edge, settings := pair(t, c+":rw")
	edge.fill("first/", 300)
	edge.sync(settings)
	edge.prunes(300, "")
	center.put("edited", `{"v":1}`)
	edge.fill("second/", 300)
	edge.sync(settings)
	if got := edge.differences(settings); got != nil {
		t.Fatalf("after the edge pruned, %d records differ", len(got))
	}
	center.prunes(601, "")
	if got := edge.differences(settings); got != nil {
		t.Fatalf("after the hub pruned, %d records differ", len(got))
	}

	// A real loss shows, and is all that a repair moves.
	edge.put("lost", `{}`)
	edge.sync(settings)
	center.damage("lost")
	if got := edge.differences(settings); !slices.Equal(got, []string{"lost"}) {
		t.Fatalf("differences: %q", got)
	}
	must[*peer.Report](t)(edge.Dial(settings).Repair(t.Context()))
	if got := len(center.Export(c)); got != 1 || len(edge.Export(c)) != 302 {
		t.Fatalf("after the repair the hub has %d records, and the edge %d", got, len(edge.Export(c)))
	}
}

func TestARefillSaysWhatWasPrunedAndBringsNoneOfItBack(t *testing.T) {
	center, edge, settings := pair(t, c+":rw")
	edge.put("a", `{"v":1}`)
	edge.put("b", `{"v":1}`)
	edge.sync(settings)
	image := center.Backup()
	edge.put("c", `{"v":1}`)
	edge.sync(settings)
	edge.prunes(3, "")

	center.Restore(image)
	center.put("b", `{"v":2}`)
	if moved := edge.sync(settings).Collections[0]; !moved.Refilled || moved.PrunedHere.Records != 3 {
		t.Fatalf("the refill reports %+v", moved)
	}
	edge.shows("a", "")
	edge.shows("b", `{"v":2}`)
	if moved := edge.sync(settings).Collections[0]; moved.PrunedHere.Records != 0 {
		t.Fatalf("the next sync reports %+v", moved)
	}
}

func TestAnEdgeThatWasSetBackHearsWhatItsHubHasPruned(t *testing.T) {
	center, edge, settings := pair(t, c+":r")
	center.put("a", `{}`)
	edge.sync(settings)
	image := edge.Backup()
	center.put("b", `{}`)
	edge.sync(settings)
	center.prunes(2, "")
	if !edge.sync(settings).Collections[0].PrunedThere.IsZero() {
		t.Fatal("an edge that lacks nothing was warned")
	}
	edge.Restore(image)
	if edge.sync(settings).Collections[0].PrunedThere.IsZero() {
		t.Fatal("the edge was not warned")
	}
}

// heldFor returns what prunes expects when the hub waits for the one edge that has a backlog.
func (n node) heldFor() string {
	for _, edge := range n.edges() {
		if edge.Collections[0].Records > 0 {
			return "edge " + edge.Name
		}
	}
	return "an edge"
}

func TestAHubWaitsForEachStoreThatSharesAToken(t *testing.T) {
	for name, cloned := range map[string]bool{"separate": false, "cloned": true} {
		for slow, which := range []string{"first", "second"} {
			t.Run(name+", and the "+which+" is slow", func(t *testing.T) {
				center, edge, settings := pair(t, c+":r")
				center.put("a", `{}`)
				edge.sync(settings)
				both := []node{edge, newNode(t)}
				if cloned {
					both[1].Restore(edge.Backup())
				}
				both[0].sync(settings)
				both[1].sync(settings)

				center.put("b", `{}`)
				fast := both[1-slow]
				fast.Restore(fast.Backup()) // a reboot
				fast.sync(settings)
				center.prunes(1, center.heldFor())
				if moved := both[slow].sync(settings).Collections[0]; moved.New != 1 || !moved.PrunedThere.IsZero() {
					t.Errorf("the slower one reports %+v", moved)
				}
				center.prunes(1, "")
			})
		}
	}
}

func TestAnEdgeStaysOneThroughRestartsOfBothEnds(t *testing.T) {
	center, edge, settings := pair(t, c+":r")
	center.put("a", `{}`)
	edge.sync(settings)
	earlier := center.Backup()
	for range 3 {
		edge.Restore(edge.Backup())
		edge.sync(settings)
	}
	center.Restore(earlier)
	center.put("b", `{}`)
	edge.sync(settings)
	newNode(t).differences(settings)
	if edges := center.edges(); len(edges) != 1 || edges[0].Name != "edge" {
		t.Errorf("the hub knows of %+v", edges)
	}
	center.prunes(2, "")
}

func TestAStoreThatIsGoneCanBeReleased(t *testing.T) {
	center, edge, settings := pair(t, c+":r")
	newNode(t).sync(settings)
	center.put("a", `{}`)
	edge.sync(settings)
	gone := strings.TrimPrefix(center.heldFor(), "edge ")
	if claims := must[[]store.Claim](
		t,
	)(
		hub.Claims(t.Context(), center.Store, center.Tokens, c, []string{gone}),
	); len(claims) != 1 ||
		claims[0].By == "edge "+gone {
		t.Errorf("without %s, the holds are %v", gone, claims)
	}

	if err := center.Tokens.Revoke(t.Context(), "edge"); err != nil {
		t.Fatal(err)
	}
	settings = center.invite("edge", c+":r")
	center.prunes(0, "edge edge")
	edge.sync(settings)
	center.prunes(1, "")
}

func TestASyncByHandOfOneCollectionReleasesNoOther(t *testing.T) {
	_, edge, settings := pair(t)
	edge.put("sent", `{}`)
	edge.sync(settings)
	edge.put("waiting", `{}`)
	settings.Selection = peer.Selection{{Collection: "other"}}
	edge.sync(settings)
	edge.prunes(1, "peer "+settings.URL)
}
