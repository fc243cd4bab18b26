package peer_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/peer/peertest"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

func TestFollowersConvergeWhileAllWrite(t *testing.T) {
	center, edge, toHub := pair(t)
	nodes := []node{center, edge, newNode(t)}
	nodes[1].follow(toHub)
	nodes[2].follow(edge.invite("far"))
	var writers sync.WaitGroup
	for i, n := range nodes {
		writers.Go(func() {
			for j := range 60 {
				n.put(fmt.Sprint("shared-", j%5), fmt.Sprintf(`{"node":%d,"write":%d}`, i, j))
				n.put(fmt.Sprint(i, "/", j), `{}`)
			}
		})
	}
	writers.Wait()
	eventually(t, "all are equal", func() bool { return equal(nodes[0], nodes[1]) && equal(nodes[1], nodes[2]) })
	requireEqual(t, 185, nodes...)
}

func TestFollowerTakesUpNewCollectionsAndEchoesNothing(t *testing.T) {
	center, edge, toHub := pair(t, "*:rw")
	link, stop := edge.follow(toHub)
	eventually(t, "the hub sees the edge follow", func() bool { return center.edges()[0].Following })
	change := store.Change{ID: "a", Data: record.Data(`{}`)}
	edge.write("up", change)
	eventually(t, "the hub has the edge's collection", func() bool { return center.getIn("up", "a").Live() })
	center.write("down", change)
	eventually(t, "the hub knows that its own has arrived", func() bool {
		progress := center.edges()[0].Collections[0]
		return progress.Name == "down" && progress.Records == 0 && edge.getIn("down", "a").Live()
	})
	if sent, received := link.Progress(); sent != 1 || received != 1 || stop() != nil {
		t.Errorf("sent %d and received %d, want 1 each", sent, received)
	}
	eventually(t, "the hub sees the edge leave", func() bool { return !center.edges()[0].Following })
	edge.syncMoving(toHub, 0, 0)
}

// beats counts the writes of held replies.
type beats struct {
	http.ResponseWriter
	count *atomic.Int32
}

func (b beats) Unwrap() http.ResponseWriter { return b.ResponseWriter }

func (b beats) Write(p []byte) (int, error) {
	b.count.Add(1)
	return b.ResponseWriter.Write(p)
}

func TestIdleLinkAsksAndStoresNothing(t *testing.T) {
	center, edge, toHub := pair(t, c+":rw:gw-1/")
	edge.put("gw-1/a", `{}`)
	edge.sync(toHub)
	var requests, writes atomic.Int32
	center.SetProxy(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(beats{w, &writes}, r)
	})
	toHub.Heartbeat = config.MinHeartbeat
	edge.follow(toHub)
	eventually(
		t, "both ends know of the link",
		func() bool { return center.edges()[0].Following && edge.peerStatus().Following },
	)
	center.fill("gw-2/", 10) // another edge's records are no reason to stir
	hubBefore, edgeBefore, first := center.Backup(), edge.Backup(), writes.Load()
	eventually(t, "beats have passed", func() bool { return writes.Load() > first+15 })
	if requests.Load() != 1 || !reflect.DeepEqual(hubBefore, center.Backup()) ||
		!reflect.DeepEqual(edgeBefore, edge.Backup()) {
		t.Errorf("an idle link made %d requests, or wrote to a store", requests.Load())
	}
}

func TestFollowerSendsARefusedRecordOnceTheHubIsBack(t *testing.T) {
	center, edge, toHub := pair(t)
	center.SetRules(store.Rules{MaxData: 100})
	edge.put("large", noise(200))
	edge.follow(toHub)
	eventually(t, "the record is set aside", func() bool { return edge.peerStatus().Refused == 1 })
	center.SetRules(store.DefaultRules)
	center.Restore(center.Backup())
	eventually(t, "it arrives", func() bool { return center.get("large") != "" && edge.peerStatus().Refused == 0 })
}

func TestFollowerReportsAHangUpOnlyIfItRecurs(t *testing.T) {
	center, edge, toHub := pair(t, c+":r")
	edge.follow(toHub)
	eventually(t, "the edge follows", func() bool { return edge.peerStatus().Following })
	center.Restore(center.Backup())
	center.put("a", `{}`)
	eventually(t, "the edge is back", func() bool { return edge.get("a") != "" })
	if stored := edge.storedProfiles(); strings.Contains(stored, "lastErrorAt") {
		t.Errorf("a restart of the hub counts as a failure: %s", stored)
	}
	center.SetProxy(peertest.CutReplies(10, func() {}))
	center.Restore(center.Backup())
	center.put("b", `{}`)
	eventually(
		t, "replies that are always cut count",
		func() bool { return strings.Contains(edge.peerStatus().Error, "cut off") },
	)
}

func TestFailingPushDoesNotHoldUpThePull(t *testing.T) {
	center, edge, toHub := pair(t, c+":rw")
	center.SetProxy(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.ContentLength > 2000 {
			w.WriteHeader(http.StatusInsufficientStorage)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	edge.put("up", noise(10_000))
	edge.follow(toHub)
	eventually(t, "the push fails", func() bool { return edge.peerStatus().Error != "" })
	center.put("down", `{}`)
	eventually(t, "the pull works", func() bool { return edge.get("down") != "" })
	center.SetProxy(nil)
	eventually(t, "the push works", func() bool { return edge.peerStatus().Error == "" && equal(center, edge) })
}

func (n node) storedProfiles() (text string) {
	err := n.Store.View(n.t.Context(), "_peers", func(snap *store.Snapshot) error {
		for cursor, err := range snap.Cursors(store.Range{Prefix: "peer/"}) {
			if err != nil {
				return err
			}
			text += string(cursor.Value)
		}
		return nil
	})
	return must[string](n.t)(text, err)
}

// fullDisk refuses to store what a link knows of its peers.
type fullDisk struct {
	store.Backend
	attempts *atomic.Int32
	full     *atomic.Bool
}

func (d fullDisk) Write(ctx context.Context, collection string, fn func(store.Writer) error) error {
	if collection == "_peers" && d.full.Load() {
		d.attempts.Add(1)
		return store.ErrDiskFull
	}
	return d.Backend.Write(ctx, collection, fn)
}

func TestFollowerThatCannotRecordItsStateSaysSoOnce(t *testing.T) {
	t.Parallel()
	disk := fullDisk{Backend: peertest.SQLite(t), attempts: new(atomic.Int32), full: new(atomic.Bool)}
	disk.full.Store(true)
	center, edge := newNode(t), node{peertest.NewNode(t, func(testing.TB) store.Backend { return disk }), t}
	var log bytes.Buffer
	toHub := center.invite("edge", c+":rw")
	toHub.Log = slog.New(slog.NewTextHandler(&log, nil))
	_, stop := edge.follow(toHub)
	const exchanges = 10
	for i := range exchanges {
		edge.put(fmt.Sprint(i), `{}`)
		eventually(t, "the record arrives", func() bool { return center.get(fmt.Sprint(i)) != "" })
	}
	disk.full.Store(false)
	if err := stop(); err != nil || strings.Count(log.String(), "cannot record") != 1 ||
		disk.attempts.Load() >= exchanges {
		t.Errorf("%v after %d attempts, with the log:\n%s", err, disk.attempts.Load(), &log)
	}
}
