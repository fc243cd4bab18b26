package poll_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll"
)

func TestDevicesThatOnlyRowsNameHaveStates(t *testing.T) {
	const all = "url: http://platform.test/readings?start={from}&end={to}\nrecords: .data[]\ntime: .ts\ndevice: .station"
	inRig(t, all, func(r *rig) {
		r.Publish(series("a", 30, time.Hour, ago(0))...)
		r.Publish(series("b", 20, time.Hour, ago(10*time.Hour))...)
		r.Publish(sim.Row{Device: "once", Time: ago(time.Hour)})
		r.once()
		check := func(when string, want map[string]device.State) {
			t.Helper()
			got := map[string]device.State{}
			status, err := r.source.Status(r.Context(), func(d poll.DeviceStatus) { got[d.Device] = d.State })
			if diff := cmp.Diff(want, got); err != nil || diff != "" || status.Devices != len(want) {
				t.Errorf("%s: %v, %d devices\n%s", when, err, status.Devices, diff)
			}
		}
		check("from the store", map[string]device.State{"a": device.Online, "b": device.Silent})
		for pattern, known := range map[config.Pattern]bool{"a": true, "b*": true, "once": true, "c": false, "c*": false} {
			if unmatched, err := r.source.Unmatched(
				r.Context(), []config.Pattern{pattern},
			); err != nil ||
				(unmatched == "") != known {
				t.Errorf("%s: got %q, %v", pattern, unmatched, err)
			}
		}

		r.source.Running = new(poll.Running)
		r.serve(poll.Part{})
		if _, err := r.source.Retire(r.Context(), "b", false); err != nil {
			t.Fatal(err)
		}
		pass(time.Minute)
		check("from the runner", map[string]device.State{"a": device.Online, "b": device.Retired})
	})
}

func TestRowsSetAsideAreNamedByID(t *testing.T) {
	inRig(t, "url: http://platform.test/latest\ntime: .t", func(r *rig) {
		r.answer("application/json", `[{"u":946720000},{"u":946720001},{"u":946720002},{"t":946720003}]`)
		r.once()
		var ids []string
		for rows, err := range r.source.ListAside(r.Context()) {
			if err != nil {
				t.Fatal(err)
			}
			for _, row := range rows {
				ids = append(ids, row.ID)
			}
		}
		r.configure("url: http://platform.test/latest\ntime: .t // .u")
		stored, retryErr := r.source.RetryAside(r.Context(), ids[0])
		dropped, dropErr := r.source.DropAside(r.Context(), ids[1])
		_, unknownErr := r.source.DropAside(r.Context(), ids[1])
		got := fmt.Sprint(stored, retryErr, dropped, dropErr, unknownErr != nil, r.status().Aside, len(r.stored()))
		if want := "1 <nil> 1 <nil> true 1 2"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
