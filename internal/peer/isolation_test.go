package peer_test

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/peertest"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// A faultyDisk fails in one part of the collection "bad": its header, its log or its writes.
type faultyDisk struct {
	store.Backend
	part   string
	broken *atomic.Bool
}

func (d faultyDisk) fails(collection, part string) bool {
	return collection == "bad" && d.broken.Load() && (d.part == part || d.part == "header")
}

func (d faultyDisk) Read(ctx context.Context, collection string, fn func(store.Reader) error) error {
	switch {
	case d.fails(collection, "header"):
		return store.ErrDamaged
	case d.fails(collection, "log"):
		return d.Backend.Read(ctx, collection, func(r store.Reader) error { return fn(damagedLog{r}) })
	}
	return d.Backend.Read(ctx, collection, fn)
}

func (d faultyDisk) Write(ctx context.Context, collection string, fn func(store.Writer) error) error {
	if d.fails(collection, "writes") {
		return store.ErrDamaged
	}
	return d.Backend.Write(ctx, collection, fn)
}

type damagedLog struct{ store.Reader }

func (damagedLog) BySeq(int64, store.Range, bool) iter.Seq2[store.Row, error] {
	return func(yield func(store.Row, error) bool) { yield(store.Row{}, store.ErrDamaged) }
}

func (n node) putInBoth(id string) {
	for _, collection := range []string{"bad", c} {
		n.write(collection, store.Change{ID: id, Data: record.Data(`{}`)})
	}
}

func TestADamagedCollectionStopsNoOtherAndRecovers(t *testing.T) {
	for _, name := range []string{"edge header", "edge log", "edge writes", "hub header", "hub log", "hub writes"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			side, part, _ := strings.Cut(name, " ")
			disk := faultyDisk{peertest.SQLite(t), part, new(atomic.Bool)}
			center, edge := newNode(t), node{peertest.NewNode(t, func(testing.TB) store.Backend { return disk }), t}
			if side == "hub" {
				center, edge = edge, center
			}
			toHub := center.invite("edge", "*:rw")
			edge.putInBoth("up")
			center.putInBoth("down")
			disk.broken.Store(true)

			if report := edge.sync(toHub); report.Complete() {
				t.Errorf("the sync passes for complete: %+v", report)
			}
			requireEqual(t, 2, center, edge)
			center.edges()

			edge.follow(toHub)
			edge.put("later-up", `{}`)
			center.put("later-down", `{}`)
			eventually(t, "the sound collection follows", func() bool { return equal(center, edge) })
			if status := edge.peerStatus(); len(status.Stopped) != 1 || status.Stopped["bad"] == "" ||
				status.Error != "" {
				t.Errorf("the status should name the one collection: %+v", status)
			}

			disk.broken.Store(false)
			eventually(t, "the mended collection is synced", func() bool {
				return len(edge.peerStatus().Stopped) == 0 && len(center.Export("bad")) == 2 &&
					len(edge.Export("bad")) == 2
			})
		})
	}
}

func TestRefusalsAreBoundedAndNothingIsLostAtTheLimit(t *testing.T) {
	center, edge, toHub := pair(t, "*:rw")
	center.SetRules(store.Rules{MaxData: 2})
	changes := make([]store.Change, job.MaxAside+10)
	for i := range changes {
		changes[i] = store.Change{ID: fmt.Sprint(i), Data: record.Data(`{"a":1}`)}
	}
	edge.write("bad", changes...)
	edge.put("a", `{}`)
	edge.sync(toHub)
	center.shows("a", `{}`)
	if status := edge.peerStatus(); status.Refused > job.MaxAside || !strings.Contains(status.Stopped["bad"], "limit") {
		t.Fatalf("%d records are set aside, and stopped are %v", status.Refused, status.Stopped)
	}

	// The newest records are still refused, so the others have to make room for them.
	center.SetRules(store.Rules{MaxData: 10})
	for i := range changes[:20_000] {
		changes[i] = store.Change{ID: fmt.Sprint("large-", i), Data: record.Data(`{"a":"too large"}`)}
	}
	edge.write("bad", changes[:20_000]...)
	edge.sync(toHub)
	status := edge.peerStatus()
	if got := len(center.Export("bad")); got != len(changes) || status.Refused != 20_000 || len(status.Stopped) > 0 {
		t.Errorf("%d records arrived, %d are set aside, and stopped are %v", got, status.Refused, status.Stopped)
	}
}

func TestPushesToALockedCollectionStallNoOther(t *testing.T) {
	center, edge, toHub := pair(t, c+":rw")
	large := store.DefaultRules
	large.MaxData = 16 << 20
	center.SetRules(large)
	center.write("locked", store.Change{ID: "a", Data: record.Data(`{}`)})
	release := sync.OnceFunc(must[func()](t)(center.Store.ReadLock(t.Context(), "locked")))
	defer release()

	var pushes sync.WaitGroup
	var links []*peer.Link
	for i := range 3 {
		other := newNode(t)
		other.SetRules(large)
		other.write(
			"locked", store.Change{ID: fmt.Sprint(i), Data: record.Data(`{"a":"` + strings.Repeat("a", 9<<20) + `"}`)},
		)
		links = append(links, other.Dial(center.invite(fmt.Sprint("other-", i), "locked:w")))
	}
	var arrived atomic.Int32
	center.SetProxy(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.ContentLength > 600 {
			arrived.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	for _, link := range links {
		pushes.Go(func() {
			if _, err := link.Sync(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	eventually(t, "the large pushes have arrived", func() bool { return arrived.Load() >= 3 })
	edge.follow(toHub)
	for i := range 5 {
		edge.put(fmt.Sprint(i), `{}`)
		eventually(t, "another collection takes a push", func() bool { return center.get(fmt.Sprint(i)) != "" })
	}
	release()
	pushes.Wait()
	if got := len(center.Export("locked")); got != 4 {
		t.Errorf("the collection that was locked has %d records", got)
	}
}

func TestStatusShowsTroubleInACollectionThatOnlyThePeerHas(t *testing.T) {
	disk := faultyDisk{peertest.SQLite(t), "log", new(atomic.Bool)}
	center, edge := node{peertest.NewNode(t, func(testing.TB) store.Backend { return disk }), t}, newNode(t)
	toHub := center.invite("edge", "*:rw")
	center.putInBoth("down")
	disk.broken.Store(true)
	edge.SetRules(store.Rules{MaxData: 1})
	edge.sync(toHub)
	if status := edge.peerStatus(); status.Stopped["bad"] == "" || status.Refused != 1 {
		t.Errorf("stopped are %v, and %d records are set aside", status.Stopped, status.Refused)
	}
}

func TestASyncStoresTheTotalsThatAListOfFormat1Lacks(t *testing.T) {
	center, edge, toHub := pair(t, "*:rw")
	center.SetRules(store.Rules{MaxData: 1})
	edge.put("a", `{}`)
	edge.sync(toHub)
	counter := func() (name string) {
		err := edge.Store.View(t.Context(), c, func(snap *store.Snapshot) error {
			for cursor, err := range snap.Cursors(store.Range{Prefix: "peer/"}) {
				if err != nil || strings.HasSuffix(cursor.Name, "-count") {
					name = cursor.Name
					return err
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return name
	}
	if err := edge.Store.SetCursor(t.Context(), c, counter(), nil); err != nil {
		t.Fatal(err)
	}
	edge.sync(toHub)
	if counter() == "" || edge.peerStatus().Refused != 1 {
		t.Error("each status has to count the list")
	}
}
