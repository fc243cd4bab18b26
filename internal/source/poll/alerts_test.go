package poll_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/store"
)

func (r *rig) alerts() (alerts []device.Alert) {
	r.Helper()
	err := r.store.View(r.Context(), device.StatusCollection, func(snap *store.Snapshot) error {
		for entry, err := range snap.Scan(store.Range{}) {
			var alert device.Alert
			if err == nil {
				err = json.Unmarshal(entry.Data(), &alert)
			}
			if err != nil {
				return err
			}
			if want := alert.Node + "/river/" + idOf(alert.Device, alert.Time); entry.ID != want {
				return fmt.Errorf("the id is %q, want %q", entry.ID, want)
			}
			alerts = append(alerts, alert)
		}
		return nil
	})
	if err != nil {
		r.Fatal(err)
	}
	return alerts
}

// alerted checks every change so far, device by device.
func (r *rig) alerted(want string) {
	r.Helper()
	var got []string
	for _, alert := range r.alerts() {
		if alert.Previous == "" {
			got = append(got, alert.Device+":")
		}
		got = append(got, string(alert.State))
	}
	if strings.Join(got, " ") != want {
		r.Fatalf("alerts:\n got %s\nwant %s", strings.Join(got, " "), want)
	}
}

// reports has a device report every ten minutes between two times from now.
func (r *rig) reports(device string, from, to time.Duration) {
	for at := from; at <= to; at += 10 * time.Minute {
		r.Publish(sim.Row{Device: device, Time: time.Now().Add(at), Available: time.Now().Add(at)})
	}
}

func TestAlertsTellASilentDeviceFromAnUnreachablePlatform(t *testing.T) {
	inRig(t, byDevice+"devices: [dies, never, works]\nperiod: 10m", func(r *rig) {
		r.Platform = sim.New(sim.Config{Devices: []string{"never"}})
		r.reports("works", -3*time.Hour, day)
		r.reports("dies", -3*time.Hour, time.Hour)
		r.reports("dies", 9*time.Hour, day)
		stop := r.serve(poll.Part{})
		pass(time.Hour)
		r.alerted("dies: online never: silent works: online")
		pass(2 * time.Hour)
		stop()
		r.serve(poll.Part{})
		pass(time.Hour)
		r.alerted("dies: online silent never: silent works: online")

		r.SetFault(func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(http.StatusBadGateway)
			return true
		})
		pass(3 * time.Hour)
		r.SetFault(nil)
		pass(4 * time.Hour)
		r.alerted(
			"dies: online silent unreachable silent online never: silent unreachable silent works: online unreachable online",
		)
		for _, alert := range r.alerts() {
			if strings.Contains(alert.Error, "502") != (alert.State == device.Unreachable) ||
				alert.Newest.IsZero() != (alert.Device == "never") {
				r.Errorf("%+v", alert)
			}
		}
	})
}

func TestSilentAfterHoldsWhateverThePolicyWouldWait(t *testing.T) {
	for _, limit := range []time.Duration{15 * time.Minute, 5 * time.Hour} {
		inRig(
			t,
			byDevice+fmt.Sprintf("devices: [dam]\npolicy: fixed\nperiod: 10m\ninterval: 4h\nsilent_after: %s", limit),
			func(r *rig) {
				r.reports("dam", -3*time.Hour, time.Hour)
				r.serve(poll.Part{})
				pass(time.Hour + limit - time.Minute)
				r.alerted("dam: online")
				pass(2 * time.Minute)
				r.alerted("dam: online silent")
				pass(11 * time.Minute) // until the state is stored
				if got := r.status().States[device.Silent]; got != 1 {
					r.Fatalf("status counts %d silent devices", got)
				}
			},
		)
	}
}

func TestDevicesThatShareOneRequestAreAlertedByName(t *testing.T) {
	inRig(
		t,
		"url: http://platform.test/readings?start={from}&end={to}\nrecords: .data[]\ntime: .ts\ndevice: .station\nperiod: 10m",
		func(r *rig) {
			r.reports("dies", -3*time.Hour, time.Hour)
			r.reports("works", -3*time.Hour, day)
			r.reports("one-off", -time.Hour, -time.Hour)
			stop := r.serve(poll.Part{})
			pass(time.Hour)
			stop()
			pass(5 * time.Hour)
			r.serve(poll.Part{})
			pass(time.Hour)
			r.alerted("dies: online silent works: online")
		},
	)
}

func TestNodesThatDivideASourceRecordEachChangeOnce(t *testing.T) {
	inRig(t, byDevice+"devices: [a, b]\nperiod: 10m", func(r *rig) {
		r.reports("a", -3*time.Hour, 0)
		r.reports("b", -3*time.Hour, 4*time.Hour)
		on := func(node string, devices ...string) (stop func()) {
			r.source = r.sourceOf(
				"node: "+node+"\nsources:\n  river:"+strings.ReplaceAll(
					byDevice+"devices: [a, b]\nperiod: 10m", "\n", "\n    ",
				),
				"river",
			)
			stop = r.serve(
				poll.Part{
					Share: job.Share(1) << (node[1] - '0'),
					Owns:  func(device string) bool { return slices.Contains(devices, device) },
				},
			)
			pass(time.Second)
			return stop
		}
		stopOne, stopOther := on("n1", "a"), on("n2", "b")
		pass(3 * time.Hour)
		stopOne()
		stopOther()
		on("n2", "a", "b")
		pass(3 * time.Hour)
		r.alerted("a: online silent b: online silent")
	})
}
