package poll_test

import (
	"context"
	"iter"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
	"github.com/syncline/syncline/internal/store/storetest"
)

const discovered = byDevice + `devices: {url: "http://platform.test/devices", records: ".data[]", refresh: 10m}` + "\n"

// A tap is a real back end that counts the reads of cursors, and can fail those of devices' states.
type tap struct {
	store.Backend
	reads atomic.Int64
	away  atomic.Bool
}

type tapReader struct {
	store.Reader
	tap *tap
}

func (r *rig) tapStore(settings string) *tap {
	t := &tap{Backend: sqlite.New(r.TempDir())}
	r.store = storetest.Over(r, t, store.Options{})
	r.configure(settings)
	return t
}

func (*tap) Listen(func(string)) error { return nil }

func (t *tap) Read(ctx context.Context, collection string, fn func(store.Reader) error) error {
	return t.Backend.Read(ctx, collection, func(reader store.Reader) error { return fn(tapReader{reader, t}) })
}

func (r tapReader) Cursor(name string) ([]byte, error) {
	r.tap.reads.Add(1)
	return r.Reader.Cursor(name)
}

func (r tapReader) Cursors(names store.Range) iter.Seq2[store.Cursor, error] {
	r.tap.reads.Add(1)
	if r.tap.away.Load() && strings.HasSuffix(names.Prefix, "/device/") {
		return func(yield func(store.Cursor, error) bool) { yield(store.Cursor{}, store.ErrUnavailable) }
	}
	return r.Reader.Cursors(names)
}

func TestStatesAreLoadedInOnePass(t *testing.T) {
	inRig(t, discovered, func(r *rig) {
		tap := r.tapStore(discovered + "since: 3h")
		r.fleet(sim.Names("d", 200))
		r.once()
		tap.reads.Store(0)
		r.once()
		if status := r.status(); status.States[device.Online] != 200 || tap.reads.Load() > 50 {
			t.Errorf("%d reads, status %+v", tap.reads.Load(), status)
		}
	})
}

func TestADeviceThatReturnsWhileTheStoreIsAwayKeepsItsPlace(t *testing.T) {
	inRig(t, discovered, func(r *rig) {
		tap := r.tapStore(discovered + "since: 3h\nlookback: 1h")
		r.Platform = sim.New(
			sim.Config{
				Devices: []string{"a", "b"},
				Period:  time.Hour,
				Start:   ago(2 * time.Hour),
				End:     time.Now().Add(day),
			},
		)
		r.once()
		r.SetFault(func(w http.ResponseWriter, req *http.Request) bool {
			if req.URL.Path == "/devices" {
				_, _ = w.Write([]byte(`{"data":[{"id":"a"}]}`))
			}
			return req.URL.Path == "/devices"
		})
		r.once()
		pass(2 * day)
		r.serve(poll.Part{})
		pass(time.Minute)
		tap.away.Store(true)
		r.SetFault(nil)
		pass(15 * time.Minute)
		tap.away.Store(false)
		pass(15 * time.Minute)
		r.mirrors(52)
	})
}

func TestStoppingWhileHistoryWaitsForTheWriterLosesNothing(t *testing.T) {
	inRig(t, byDevice+"devices: [a]\nsince: 2d\nmax_lag: 20s\nlookback: 1h", func(r *rig) {
		r.Publish(series("a", 40, time.Hour, ago(4*time.Hour))[:15]...)
		release, held := make(chan struct{}), make(chan error)
		r.SetFault(func(_ http.ResponseWriter, req *http.Request) bool {
			if asksForHistory(req, time.Now()) {
				r.answer("application/json", `{"data":[]}`) // So that the next live query has nothing to commit.
				go func() { held <- r.store.Update(r.Context(), "river", func(*store.Tx) error { <-release; return nil }) }()
				time.Sleep(time.Millisecond)
			}
			return false
		})
		stop := r.serve(poll.Part{})
		pass(time.Minute)
		time.AfterFunc(time.Second, func() { close(release) })
		stop()
		if err := <-held; err != nil {
			t.Fatal(err)
		}
		r.SetFault(nil)
		r.serve(poll.Part{})
		pass(time.Minute)
		r.mirrors(15)
	})
}

func TestAPartThatHasGoneLeavesNoListError(t *testing.T) {
	inRig(t, discovered, func(r *rig) {
		r.fleet([]string{"a"})
		r.failWith(http.StatusNotFound, always)
		stop := r.serve(poll.Part{Share: 0xfff})
		pass(time.Minute)
		stop()
		if r.status().ListError == "" {
			t.Fatal("the listing did not fail")
		}
		r.SetFault(nil)
		r.serve(poll.Part{})
		pass(time.Minute)
		if r.status().ListError != "" {
			t.Errorf("status %+v", r.status())
		}
	})
}

func TestOrdersAreCheckedAgainstTheDevices(t *testing.T) {
	inRig(t, discovered, func(r *rig) {
		tap := r.tapStore(discovered)
		r.fleet([]string{"dam-1", "dam-2"})
		check := func(want config.Pattern) {
			t.Helper()
			if got, err := r.source.Unmatched(
				r.Context(), []config.Pattern{"dam-2", "d?m-*", "dam-3"},
			); got != want ||
				err != nil {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		}
		check("")
		r.once()
		check("dam-3")

		r.source.Running = &poll.Running{}
		r.serve(poll.Part{})
		pass(time.Minute)
		tap.reads.Store(0)
		check("dam-3")
		if tap.reads.Load() > 0 {
			t.Error("a running source read its stored list")
		}
	})
}
