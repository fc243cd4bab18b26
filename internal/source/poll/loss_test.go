package poll_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/store"
)

func TestEachDeviceResumesWhereItStopped(t *testing.T) {
	const all = "url: http://platform.test/readings?start={from}&end={to}%s\nrecords: .data[]\ntime: .ts\ndevice: .station\n"
	for name, settings := range map[string]string{
		"one by one": byDevice + "devices: [a, b]",
		"in a batch": fmt.Sprintf(all, "&devices={devices}") + "devices: [a, b]",
		"no list":    fmt.Sprintf(all, ""),
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, settings, func(r *rig) {
				r.Publish(series("a", 12, time.Hour, ago(0))...)
				r.Publish(series("b", 9, time.Hour, ago(3*time.Hour))...)
				r.once()
				r.Publish(series("b", 3, time.Hour, ago(0))...)
				pass(time.Minute)
				r.once()
				r.mirrors(24)
			})
		})
	}
}

func TestReadingsThatAppearAfterLaterOnes(t *testing.T) {
	publish := func(r *rig) {
		for _, row := range series("a", 96, time.Hour, time.Now().Add(3*day)) {
			row.Available = row.Time
			if row.Time.After(time.Now()) && row.Time.Before(time.Now().Add(day)) {
				row.Available = time.Now().Add(2*day + time.Hour)
			}
			r.Publish(row)
		}
	}
	for _, policy := range []string{"adaptive", "slots", "fixed"} {
		t.Run(policy, func(t *testing.T) {
			inRig(t, byDevice+"devices: [a]\npolicy: "+policy, func(r *rig) {
				publish(r)
				r.serve(poll.Part{})
				pass(5 * day)
				r.mirrors(96)
			})
		})
	}
	t.Run("a run each day", func(t *testing.T) {
		inRig(t, byDevice+"devices: [a]", func(r *rig) {
			publish(r)
			for range 4 {
				r.once()
				pass(day)
			}
			r.mirrors(96)
		})
	})
}

func TestRowsThatShareAnInstant(t *testing.T) {
	for name, key := range map[string]string{"no key": "", "a key": "key: .v", "a key that is not unique": "key: .station"} {
		t.Run(name, func(t *testing.T) {
			inRig(t, byDevice+"devices: [a]\n"+key, func(r *rig) {
				at := ago(time.Hour)
				r.Publish(
					sim.Row{Device: "a", Time: at, Fields: `"v":5`}, sim.Row{Device: "a", Time: at, Fields: `"v":7`},
				)
				r.once()
				before := r.stored()
				r.Publish(sim.Row{Device: "a", Time: at, Fields: `"v":1`})
				if report := r.once(); report.Readings != 1 {
					t.Errorf("a third row changed %d records", report.Readings)
				}
				r.mirrors(3)
				for id, values := range before {
					if r.stored()[id] != values {
						t.Errorf("%s has changed", id)
					}
				}
			})
		})
	}
}

func TestKeysThatLookLikeNumbers(t *testing.T) {
	inRig(t, byDevice+"devices: [a]\nkey: .k", func(r *rig) {
		for i, key := range []string{"", "", "~2", "~2~", "x", "x", "x/~2", "2"} {
			r.Publish(sim.Row{Device: "a", Time: ago(time.Hour), Fields: fmt.Sprintf(`"k":%q,"v":%d`, key, i)})
		}
		r.once()
		if report := r.once(); report.Readings != 0 {
			t.Errorf("the same rows changed %d records", report.Readings)
		}
		r.mirrors(8)
	})
}

func TestACorrectionReplacesItsInstant(t *testing.T) {
	inRig(t, byDevice+"devices: [a]", func(r *rig) {
		at := ago(time.Hour)
		r.Publish(sim.Row{Device: "a", Time: at, Fields: `"v":1`}, sim.Row{Device: "a", Time: at, Fields: `"v":2`})
		r.once()
		for _, fields := range []string{`"v":2`, `"v":3`} {
			r.Correct(sim.Row{Device: "a", Time: at, Fields: fields})
			r.once()
			r.mirrors(1)
		}
	})
}

func TestAFieldThatChangesOnEveryRequest(t *testing.T) {
	for name, limit := range map[string]int{"one response": 0, "a split window": 7} {
		t.Run(name, func(t *testing.T) {
			inRig(t, byDevice+fmt.Sprintf("devices: [a]\nlimit: %d", limit), func(r *rig) {
				r.Platform = sim.New(sim.Config{Limit: limit})
				rows := series("a", 30, time.Minute, ago(0))
				r.Publish(rows...)
				r.SetFault(func(http.ResponseWriter, *http.Request) bool {
					for _, row := range rows {
						row.Fields = fmt.Sprintf(`"served":%d`, r.Requests())
						r.Correct(row)
					}
					return false
				})
				r.once()
				r.once()
				if stored := r.stored(); len(stored) != len(rows) {
					t.Errorf("%d readings became %d", len(rows), len(stored))
				}
			})
		})
	}
}

func TestASlidingResponseThatCutsAnInstant(t *testing.T) {
	inRig(t, "url: http://platform.test/latest\ntime: .t", func(r *rig) {
		r.answer("application/json", `[{"t":946720000,"v":1},{"t":946720000,"v":2}]`)
		r.once()
		r.answer("application/json", `[{"t":946720000,"v":2},{"t":946720060,"v":3}]`)
		r.once()
		if stored := r.stored(); len(stored) != 3 {
			t.Errorf("stored %v", stored)
		}
	})
}

func TestFetchingAgainKeepsAUsersEdits(t *testing.T) {
	inRig(t, byDevice+"devices: [a]", func(r *rig) {
		at := ago(time.Hour)
		for v := range 3 {
			r.Publish(sim.Row{Device: "a", Time: at, Fields: fmt.Sprintf(`"v":%d`, v+1)})
		}
		r.once()
		id := idOf("a", at)
		_, err := r.store.Write(
			r.Context(), "river", store.Change{ID: id},
			store.Change{ID: id + "/~2", Data: record.Data(`{"values":"edited"}`)},
		)
		if err != nil {
			t.Fatal(err)
		}
		r.Publish(sim.Row{Device: "a", Time: at, Fields: `"v":0`})
		r.once()
		if stored := r.stored(); len(stored) != 3 || stored[id+"/~2"] != `"edited"` ||
			!strings.Contains(stored[id+"/~4"], `"v":0`) {
			t.Errorf("stored %v", stored)
		}
	})
}

func TestTwoVendorsWithOneDeviceName(t *testing.T) {
	inRig(t, byDevice+"devices: [a]", func(r *rig) {
		r.Publish(series("1001", 5, time.Hour, ago(0))...)
		const sources = `
x-vendor: &vendor {url: "http://platform.test/devices/{device}/readings", records: ".data[]", time: .ts, devices: [1001], collection: all}
node: gw
sources:
  north: {<<: *vendor, prefix: "{node}/north/"}
  south: {<<: *vendor, prefix: south/}
`
		for _, name := range []string{"north", "south"} {
			r.source = r.sourceOf(sources, name)
			r.once()
		}
		if stored := r.stored(); len(stored) != 10 || stored["gw/north/"+idOf("1001", ago(0))] == "" {
			t.Errorf("stored %v", stored)
		}
	})
}

func TestARowDatedNextMonth(t *testing.T) {
	inRig(
		t,
		"url: http://platform.test/devices/{device}/readings?start={from}\nrecords: .data[]\ntime: .ts\ndevices: [a]",
		func(r *rig) {
			r.Publish(sim.Row{Device: "a", Time: ago(time.Hour)}, sim.Row{Device: "a", Time: time.Now().Add(30 * day)})
			r.once()
			pass(day)
			r.Publish(series("a", 20, time.Hour, ago(0))...)
			r.once()
			r.mirrors(22)
		},
	)
}

func TestATokenThatExpiresInsideA200(t *testing.T) {
	const login = `auth: {login: {url: "http://platform.test/login", json: {password: 'p"w'}, token: .token}%s}` + "\n"
	names := sim.Names("d", 500)
	for name, settings := range map[string]string{
		"told by expired": fmt.Sprintf(login, ", expired: .code == 401"),
		"told by error":   fmt.Sprintf(login, "") + "error: .code != 0\n",
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, byDevice+settings+listOf(names)+"since: 3h\nconcurrency: 32", func(r *rig) {
				r.Platform = sim.New(
					sim.Config{Devices: names, Period: time.Hour, Start: ago(2 * time.Hour), Password: `p"w`},
				)
				var seen atomic.Int64
				r.SetFault(func(http.ResponseWriter, *http.Request) bool {
					if seen.Add(1) == 50 {
						r.ExpireTokens()
					}
					time.Sleep(time.Millisecond) // So that many requests carry the stale token.
					return false
				})
				began := time.Now()
				r.once()
				// Each device began inside its window, so the stretch before that is asked for too.
				if r.Logins() != 2 || r.Requests() > 2*500+2+32+100 || time.Since(began) > 400*time.Millisecond {
					t.Errorf("%d logins and %d requests in %s", r.Logins(), r.Requests(), time.Since(began))
				}
				r.mirrors(1000)
			})
		})
	}
}

func TestLargeIntegersAreExact(t *testing.T) {
	for _, values := range []string{".", "{v}", "del(.ts)"} {
		inRig(t, byDevice+fmt.Sprintf("devices: [a]\nvalues: %q", values), func(r *rig) {
			r.Publish(sim.Row{Device: "a", Time: ago(0), Fields: `"v":2882429806056571124`})
			r.once()
			if got := r.stored()[idOf("a", ago(0))]; !strings.Contains(got, `"v":2882429806056571124`) {
				t.Errorf("values: %s stored %s", values, got)
			}
		})
	}
}

func TestAWrongAnswerIsNeverNoNewData(t *testing.T) {
	for name, c := range map[string]struct{ contentType, body, cause string }{
		"another shape": {"application/json", `{"code":0,"items":[{"ts":946720000}]}`, ".data"},
		"an HTML page":  {"text/html", `<html><head><title>Down for maintenance</title></head></html>`, "HTML"},
		"an error":      {"application/json", `{"code":7,"message":"quota used up","data":[]}`, "quota used up"},
		"cut short":     {"application/json", `{"code":0,"data":[{"ts":946720000}`, "JSON"},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, byDevice+"devices: [a]\nlookback: 0\nerror: .code != 0", func(r *rig) {
				r.Publish(series("a", 100, time.Hour, ago(0))...)
				r.answer(c.contentType, c.body)
				r.onceFails(c.cause)
				if status := r.status(); status.Failing != 1 || !strings.Contains(status.Error, c.cause) ||
					!status.LastSuccess.IsZero() {
					t.Errorf("status %+v", status)
				}
				r.SetFault(nil)
				r.once()
				r.mirrors(100)
				if status := r.status(); status.Failing != 0 {
					t.Errorf("status %+v", status)
				}
			})
		})
	}
}
