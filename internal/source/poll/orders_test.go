package poll_test

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/store"
)

// refetched returns the devices that have been asked, since the last call, for times of 20 days ago.
func (r *rig) refetched() map[string]bool {
	devices := map[string]bool{}
	for _, asked := range r.requests() {
		if start, _ := time.Parse(time.RFC3339, asked.FormValue("start")); start.Before(ago(20 * day)) {
			devices[path.Base(path.Dir(asked.URL.Path))] = true
		}
	}
	return devices
}

func TestRebalancingNeitherRepeatsNorLosesACommand(t *testing.T) {
	names := sim.Names("d", 40)
	inRig(t, byDevice+listOf(names)+"since: 3h", func(r *rig) {
		r.fleet(names)
		serveAs := func(shares ...job.Share) {
			for _, share := range shares {
				defer r.serve(poll.Part{Share: share})()
			}
			pass(time.Minute)
		}
		if err := r.source.Control().Refetch(r.Context(), ago(21*day), ago(20*day)); err != nil {
			t.Fatal(err)
		}
		serveAs(0x000fff)
		first := len(r.refetched())
		serveAs(0x0000ff, 0x000f00, 0xfff000)
		if second := len(r.refetched()); first == 0 || second == 0 || first+second != len(names) {
			t.Errorf("%d devices were fetched again, and then %d, of %d", first, second, len(names))
		}
		serveAs(0x555555, 0xaaaaaa)
		serveAs(job.Whole)
		if again := r.refetched(); len(again) > 0 {
			t.Errorf("new shares fetched %v again", again)
		}
	})
}

func TestCommandsOfFormat1AreCarriedOutOnce(t *testing.T) {
	inRig(t, byDevice+"devices: [a, b]\nsince: 3h", func(r *rig) {
		for _, name := range []string{"a", "b"} {
			err := r.store.Update(r.Context(), "_polling", func(tx *store.Tx) error {
				tx.SetCursor("river/", []byte(tx.Head().String())) // The command before this one is done.
				_, err := tx.Write(store.Change{ID: "river/commands/20000101T120000Z-" + name, Data: fmt.Appendf(nil,
					`{"devices":[%q],"from":"1999-12-01T00:00:00Z","to":"1999-12-02T00:00:00Z"}`, name)})
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		r.once()
		first := r.refetched()
		r.once()
		if second := r.refetched(); len(first) != 1 || !first["b"] || len(second) > 0 {
			t.Errorf("fetched %v again, and then %v", first, second)
		}
	})
}

func TestACommandOfFormat1WaitsForTheSharesThatLackIt(t *testing.T) {
	const ahead = job.Share(0x555555)
	names := sim.Names("d", 12)
	inRig(t, byDevice+"devices: ["+strings.Join(names, ",")+"]\nsince: 3h", func(r *rig) {
		err := r.store.Update(r.Context(), "_polling", func(tx *store.Tx) error {
			_, err := tx.Write(store.Change{
				ID:   "river/commands/1",
				Data: []byte(`{"devices":["*"],"from":"1999-12-01T00:00:00Z","to":"1999-12-02T00:00:00Z"}`),
			})
			tx.SetCursor("river/"+ahead.String(), []byte(tx.Head().String()))
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, share := range []job.Share{ahead, job.Whole &^ ahead} {
			stop := r.serve(poll.Part{Share: share})
			pass(time.Minute)
			stop()
		}
		refetched := r.refetched()
		for _, name := range names {
			if refetched[name] == ahead.Owns(name) {
				t.Errorf("%s was fetched again: %t", name, refetched[name])
			}
		}
	})
}
