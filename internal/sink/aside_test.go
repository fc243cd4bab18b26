package sink_test

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/sink/sinktest"
	"github.com/syncline/syncline/internal/store"
)

// storeFormat1List sets the ids old/000000 and on aside as format 1 did, without totals.
func storeFormat1List(t *testing.T, r *sinktest.Rig, count int) {
	sinktest.Must(t, r.Node.Store.Update(t.Context(), "_sinks", func(tx *store.Tx) error {
		for i := range count {
			tx.SetCursor(
				fmt.Sprintf("aside/readings/old/%06d", i), []byte(`{"reason":"no","at":"2026-01-02T03:04:05Z"}`),
			)
		}
		tx.SetCursor("state/readings", fmt.Appendf(nil, `{"aside":%d,"refusals":%[1]d}`, count))
		return nil
	}))
}

func TestFullListStopsTheSinkUntilThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, m := newRig(t, "")
		storeFormat1List(t, r, job.MaxAside-1)
		r.Put("a", good, "b", bad, "c", bad, "d", good)
		stop := r.Start()
		time.Sleep(time.Minute)
		r.Put("e", good)
		time.Sleep(time.Minute)
		status := r.Report()
		sinktest.Equal(t, status.SetAside, job.MaxAside)
		sinktest.Equal(t, status.Backlog, 5)
		sinktest.Contains(t, status.LastError, "no room to set more aside")

		_, err := r.Dismiss(t.Context(), "old/000000", "old/000001")
		sinktest.Must(t, err)
		time.Sleep(time.Minute)
		stop()
		// The batch that met the limit goes twice, and not once for each pause.
		sinktest.Equal(t, m.log, []string{"a", "d", "a", "d", "e"})
		status = r.Report()
		sinktest.Equal(t, sinktest.CaughtUp(status), true)
		sinktest.Equal(t, status.SetAside, job.MaxAside-1)
		sinktest.Equal(t, []string{status.Aside[0].ID, status.Aside[1].ID}, []string{"b", "c"})
	})
}

func TestEveryRecordOfALongListIsClaimed(t *testing.T) {
	r, _ := newRig(t, "")
	r.Put("a", good, "z", good)
	storeFormat1List(t, r, 12_000)
	r.Deliver()
	claim, err := r.Claim(t.Context())
	sinktest.Must(t, err)
	aside, err := claim.SetAside(t.Context(), math.MaxInt)
	sinktest.Must(t, err)
	first, err := claim.SetAside(t.Context(), 10)
	sinktest.Must(t, err)
	sinktest.Equal(t, len(first), 10)
	for id, want := range map[string]bool{"a": false, "old/000000": true, "old/011999": true, "z": false} {
		sinktest.Equal(t, claim.Needs(&store.Entry{ID: id, Seq: 1}, aside[id]), want)
	}
}
