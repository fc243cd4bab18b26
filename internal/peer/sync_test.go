package peer_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/peertest"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/testkit/faultproxy"
)

func TestChangesAreRelayedAndNeverEchoed(t *testing.T) {
	center, middle, toHub := pair(t)
	far, toMiddle := newNode(t), middle.invite("far")
	center.fill("hub/", 30)
	far.fill("far/", 20)
	far.syncMoving(toMiddle, 20, 0)
	middle.syncMoving(toHub, 20, 30)
	far.syncMoving(toMiddle, 0, 30)

	far.put("hub/000001", `{"edited":true}`)
	center.put("far/000001", `{"edited":true}`)
	far.syncMoving(toMiddle, 1, 0)
	middle.syncMoving(toHub, 1, 1)
	far.syncMoving(toMiddle, 0, 1)
	middle.syncMoving(toHub, 0, 0)
	far.syncMoving(toMiddle, 0, 0)
	requireEqual(t, 50, center, middle, far)
}

func TestTransferResumesOnALinkThatKeepsBreaking(t *testing.T) {
	for name, proxy := range map[string]func(int, func()) peertest.Proxy{"up": peertest.CutRequests, "down": peertest.CutReplies} {
		t.Run(name, func(t *testing.T) {
			center, edge, toHub := pair(t)
			map[string]node{"up": edge, "down": center}[name].fill("r", 1500)
			var cuts atomic.Int32
			center.SetProxy(proxy(20_000, func() { cuts.Add(1) }))
			report := edge.sync(toHub)
			requireEqual(t, 1500, center, edge)
			if moved := report.Collections[0]; cuts.Load() < 2 || moved.Sent+moved.Received != 1500 {
				t.Errorf("over %d cuts it moved %+v, want each record once", cuts.Load(), moved)
			}
		})
	}
}

func TestNothingToSyncTakesOneSmallRequest(t *testing.T) {
	center, edge, toHub := pair(t, "*:rw")
	for i := range 20 {
		for id, n := range map[string]node{"hub": center, "edge": edge} {
			n.write(fmt.Sprint("collection-", i), store.Change{ID: id, Data: record.Data(`{}`)})
		}
	}
	edge.syncMoving(toHub, 20, 20)
	relay := must[*faultproxy.Proxy](t)(faultproxy.New(strings.TrimPrefix(center.URL, "http://")))
	t.Cleanup(relay.Close)
	toHub.URL = "http://" + relay.Addr() // a new address must not cost a new transfer
	if report := edge.syncMoving(toHub, 0, 0); report.Requests != 1 || relay.Bytes() >= 1500 {
		t.Errorf("%d requests, %d bytes", report.Requests, relay.Bytes())
	}
}

func TestWhatATokenDeniesIsReported(t *testing.T) {
	_, edge, toHub := pair(t, c+":rw:gw-1/", "prices:r")
	edge.put("gw-1/a", `{}`)
	edge.put("gw-17/a", `{}`)
	toHub.Selection = peer.Selection{
		{Collection: c},
		{Collection: "prices", Direction: config.Push},
		{Collection: "secrets"},
	}
	report := edge.syncMoving(toHub, 1, 0)
	want := `[token "edge" may not write collection "prices" token "edge" may not read or write collection "secrets"]`
	if fmt.Sprint(report.Denied) != want || report.Complete() {
		t.Errorf("denied %q", report.Denied)
	}
	if withheld := edge.peerStatus().Collections[0].Withheld; withheld.Count != 1 || withheld.Last != "gw-17/a" {
		t.Errorf("withheld %+v", withheld)
	}
}

func TestBothEndsKnowTheBacklog(t *testing.T) {
	center, edge, toHub := pair(t, c+":rw:gw-1/")
	center.put("gw-1/tariff", `{"v":1}`)
	if e := center.edges()[0]; !e.LastContact.IsZero() || e.Collections[0].Records != 1 {
		t.Errorf("before any contact: %+v", e)
	}
	edge.fill("gw-1/r", 3)
	edge.sync(toHub)
	if e := center.edges()[0]; e.LastContact.IsZero() || e.Version != "v1.0.0" || e.Collections[0].Records != 0 ||
		e.Collections[0].Acknowledged.Seq != 4 {
		t.Errorf("after a sync: %+v", e)
	}
	center.put("gw-1/tariff", `{"v":2}`)
	center.put("gw-2/tariff", `{"v":2}`)
	edge.fill("gw-1/s", 5)
	if toReceive, status := center.edges()[0].Collections[0].Records, edge.peerStatus(); toReceive != 1 ||
		status.Records != 5 ||
		status.LastSuccess.IsZero() {
		t.Errorf("the edge has %d to receive and the status %+v, want 1 and a backlog of 5", toReceive, status)
	}
}

func TestReplyThatIsLostIsNotCountedAsReceived(t *testing.T) {
	center, edge, toHub := pair(t, c+":r")
	edge.sync(toHub)
	center.put("tariff", noise(1000))
	center.SetProxy(peertest.CutReplies(200, func() {}))
	if _, err := edge.Dial(toHub).Sync(t.Context()); err == nil {
		t.Fatal("the sync succeeded")
	}
	if backlog, status := center.edges()[0].Collections[0].Records, edge.peerStatus(); backlog != 1 ||
		!strings.Contains(status.Error, "cut off") {
		t.Errorf("the hub counts a backlog of %d, and the edge's error is %q", backlog, status.Error)
	}
}

func TestLoginPageIsNoSuccess(t *testing.T) {
	center, edge, toHub := pair(t)
	edge.sync(toHub)
	edge.put("a", `{}`)
	center.SetProxy(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		fmt.Fprint(w, "<html>Please log in</html>")
	})
	if _, err := edge.Dial(toHub).Sync(t.Context()); !errors.Is(err, wire.ErrForeign) {
		t.Errorf("got %v", err)
	}
	center.SetProxy(nil)
	edge.syncMoving(toHub, 1, 0)
}

func TestForgottenPeerStartsOver(t *testing.T) {
	center, edge, toHub := pair(t)
	edge.put("a", `{}`)
	edge.sync(toHub)
	if !must[bool](t)(peer.Forget(t.Context(), edge.Store, center.URL)) || edge.peerStatus().URL != "" {
		t.Fatal("the peer is still known")
	}
	edge.syncMoving(toHub, 1, 1)
}

func TestAFailureAndRefusalsOfFormat1AreReported(t *testing.T) {
	t.Parallel()
	edge := newNode(t)
	edge.put("a", `{}`)
	const profile = `{"name":"hub","url":"https://hub.example","lastSuccess":"2026-01-01T00:00:00Z","error":"no route","failedAt":"2026-01-02T00:00:00Z"}`
	err := errors.Join(
		edge.Store.SetCursor(t.Context(), "_peers", "peer/key", []byte(profile)),
		edge.Store.SetCursor(t.Context(), c, "peer/key/refused/push/a", []byte("too large")),
	)
	if err != nil {
		t.Fatal(err)
	}
	s := edge.peerStatus()
	if s.Error != "no route" || s.FailedAt.Day() != 2 || s.LastSuccess.Year() != 2026 || s.Refused != 1 ||
		s.Refusals[0].Reason != "too large" {
		t.Errorf("got %+v", s)
	}
}
