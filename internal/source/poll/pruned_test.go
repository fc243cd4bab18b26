package poll_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/ingest"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/upkeep/keep"
)

// pruneAll drops every reading, and returns how many there were.
func (r *rig) pruneAll() int64 {
	r.Helper()
	cfg := &config.Config{Sources: config.Named[config.Source]{{Name: "river"}}}
	report, err := keep.Collection{
		Store:   r.store,
		Name:    "river",
		Keep:    config.Keep{Size: 1},
		Claims:  func(context.Context) ([]store.Claim, error) { return nil, nil },
		Dropped: func(tx *store.Tx, entries []store.Entry) error { return ingest.NotePruned(cfg, "river", tx, entries) },
	}.Prune(r.Context())
	if err != nil {
		r.Fatal(err)
	}
	return report.Dropped
}

func (r *rig) stores(want int64, rows ...string) {
	r.Helper()
	r.answer("application/json", "["+strings.Join(rows, ",")+"]")
	if got := r.once().Readings; got != want {
		r.Fatalf("stored %d readings, want %d", got, want)
	}
}

func rowAt(ago time.Duration, value int) string {
	return fmt.Sprintf(`{"d":"dam","ts":%q,"v":%d}`, time.Now().Add(-ago).UTC().Format(time.RFC3339), value)
}

const wholeList = "url: http://platform.test/all\ntime: .ts\ndevice: .d"

func TestPrunedReadingsStayAwayAndLateOnesArrive(t *testing.T) {
	inRig(t, wholeList, func(r *rig) {
		first, twin, last := rowAt(3*time.Hour, 1), rowAt(3*time.Hour, 2), rowAt(time.Hour, 1)
		r.stores(3, first, twin, last)
		r.pruneAll()
		r.stores(0, first, twin, last)
		r.stores(1, first, twin, rowAt(2*time.Hour, 1), last)
		r.stores(1, first, twin, rowAt(time.Hour, 7))
		r.stores(3, first, twin, rowAt(3*time.Hour, 3))
	})
}

func TestWhatIsKnownOfPrunedReadingsIsBounded(t *testing.T) {
	inRig(t, wholeList, func(r *rig) {
		var rows []string
		for hour := range 24 * 60 {
			rows = append(rows, rowAt(time.Duration(hour)*time.Hour, 1))
		}
		r.stores(24*60, rows...)
		r.pruneAll()
		r.stores(0, rows...)
		r.stores(1, append(rows, rowAt(6*day+time.Minute, 1))...)

		cursors := 0
		err := r.store.View(r.Context(), "river", func(snap *store.Snapshot) error {
			for _, err := range snap.Cursors(store.Range{Prefix: "poll/river/pruned/"}) {
				if err != nil {
					return err
				}
				cursors++
			}
			return nil
		})
		if err != nil || cursors != 10 {
			r.Fatalf("%d cursors remember 60 days: %v", cursors, err)
		}
	})
}

func TestPruningDuringABackfillLosesAndRepeatsNothing(t *testing.T) {
	inRig(t, byDevice+"devices: [dam]\nsince: 20d\nwindow: 1d\nrate: 1/m\noverlap: 5P", func(r *rig) {
		for _, row := range series("dam", 20*24+46, time.Hour, time.Now().Add(46*time.Hour)) {
			row.Available = row.Time
			r.Publish(row)
		}
		r.serve(poll.Part{})
		var total int64
		for _, every := range []time.Duration{time.Minute, 2 * time.Hour} {
			for range 25 {
				time.Sleep(every)
				total += r.pruneAll()
			}
		}
		if total != 20*24+46 {
			r.Fatalf("stored %d readings in all, want %d", total, 20*24+46)
		}
	})
}
