package peer_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/checksum"
	"github.com/syncline/syncline/internal/store"
)

type mismatches = map[string]peer.Mismatch

func (n node) compare(settings peer.Settings) (mismatches, *peer.Verdict) {
	n.t.Helper()
	found := mismatches{}
	return found, must[*peer.Verdict](n.t)(n.Dial(settings).Verify(n.t.Context(), func(d peer.Difference) error {
		if found[d.ID] != "" {
			return fmt.Errorf("%q is named twice", d.ID)
		}
		found[d.ID] = d.Mismatch
		return nil
	}))
}

func (n node) verify(settings peer.Settings) mismatches {
	n.t.Helper()
	found, verdict := n.compare(settings)
	if verdict.Equal != (len(found) == 0) {
		n.t.Errorf("the verdict %+v does not fit %d differences", verdict, len(found))
	}
	return found
}

// damage drops records behind the log's back, so that no sync brings them again.
func (n node) damage(ids ...string) {
	if err := n.Store.Update(n.t.Context(), c, func(tx *store.Tx) error { return tx.Forget(ids...) }); err != nil {
		n.t.Fatal(err)
	}
}

func TestVerifyNamesDifferencesAndRepairMendsThem(t *testing.T) {
	center, edge, toHub := pair(t)
	edge.fill("r", 5000)
	edge.sync(toHub)
	if found, verdict := edge.compare(
		toHub,
	); len(found) > 0 || verdict.Collections[0].Records != 5000 ||
		verdict.BytesSent+verdict.BytesReceived > 1000 {
		t.Fatalf("equal nodes: %v, %+v", found, verdict)
	}
	center.damage("r000000", "r002500")
	edge.damage("r004999")
	edge.syncMoving(toHub, 0, 0)
	center.put("r000777", `{"changed":true}`)
	want := mismatches{
		"r000000": peer.OnlyHere,
		"r002500": peer.OnlyHere,
		"r004999": peer.OnlyThere,
		"r000777": peer.Differs,
	}
	if found, verdict := edge.compare(
		toHub,
	); !maps.Equal(found, want) ||
		verdict.BytesSent+verdict.BytesReceived > 30_000 {
		t.Fatalf("found %v with %+v", found, verdict.Traffic)
	}

	pullOnly := toHub
	pullOnly.Selection = peer.Selection{{Collection: c, Direction: config.Pull}}
	must[*peer.Report](t)(edge.Dial(pullOnly).Repair(t.Context()))
	if found := edge.verify(toHub); !maps.Equal(found, mismatches{"r000000": peer.OnlyHere, "r002500": peer.OnlyHere}) {
		t.Fatalf("after a repair that may only pull: %v", found)
	}
	must[*peer.Report](t)(edge.Dial(toHub).Repair(t.Context()))
	requireEqual(t, 5000, center, edge)
}

func TestVerifyOfNodesWithNothingInCommon(t *testing.T) {
	center, edge, toHub := pair(t)
	const there, here = 2*checksum.MaxItems + 1, 700
	center.fill("m", there)
	edge.fill("m0001", here/2) // in among the hub's ids
	edge.fill("z", here/2)
	counts := map[peer.Mismatch]int{}
	for _, how := range edge.verify(toHub) {
		counts[how]++
	}
	if !maps.Equal(counts, map[peer.Mismatch]int{peer.OnlyThere: there, peer.OnlyHere: here}) {
		t.Errorf("found %v", counts)
	}
}

func TestVerifyKeepsToTheToken(t *testing.T) {
	center, edge, toHub := pair(t, c+":r:gw-1/", c+":r:gw-3/")
	for _, id := range []string{"gw-1/a", "gw-17/a", "gw-3/a"} {
		center.put(id, `{}`)
	}
	if found := edge.verify(toHub); !maps.Equal(found, mismatches{"gw-1/a": peer.OnlyThere, "gw-3/a": peer.OnlyThere}) {
		t.Errorf("found %v", found)
	}
	if found, verdict := edge.compare(
		center.invite("blind", c+":w"),
	); len(found) > 0 || verdict.Equal ||
		len(verdict.Skipped) != 1 {
		t.Errorf("a token that may not read gives %v, %+v", found, verdict)
	}
}
