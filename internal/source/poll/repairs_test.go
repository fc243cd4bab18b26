package poll_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/source/repair"
	"github.com/syncline/syncline/internal/store"
)

func (r *rig) write(id, values string) {
	r.Helper()
	change := store.Change{ID: id, Data: []byte(`{"values":` + values + `}`)}
	if _, err := r.store.Write(r.Context(), "river", change); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) delete(selection repair.Selection) int {
	r.Helper()
	deleted, err := repair.Collection{Store: r.store, Name: "river"}.Delete(r.Context(), selection)
	if err != nil {
		r.Fatal(err)
	}
	return deleted.Records
}

func TestReplaceMakesARangeEqualThePlatform(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		g.once()
		at := g.times()
		g.write(idOf("dam", at[30]), `{"n":-1}`)
		g.delete(repair.Selection{Device: new("dam"), From: at[31], To: at[32]})
		g.has = func(t time.Time) bool { return !t.Equal(at[20]) && !t.Equal(at[40]) && !t.Equal(at[41]) }
		if report := g.replace(at[20], at[40]); report.Replaced != (repair.Replaced{Rows: 19, Stored: 2, Removed: 3}) {
			t.Fatalf("%+v", report)
		}
		g.has = func(t time.Time) bool { return !t.Equal(at[20]) && !t.Equal(at[40]) }
		g.holdsAll("dam/%s")
		// What a replace has deleted comes back if the platform has it again.
		g.has = nil
		g.refetch(5 * day)
		g.holdsAll("dam/%s")
	})
}

func TestReplaceDeletesNothingWhereThePlatformGivesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		has      func(time.Time) bool
	}{
		"retention":     {"", func(t time.Time) bool { return t.After(ago(50 * time.Hour)) }},
		"nothing":       {"", func(time.Time) bool { return false }},
		"a lost day":    {"", func(t time.Time) bool { return t.After(ago(day)) || t.Before(ago(2*day)) }},
		"unusable rows": {"values: if .n % 2 == 0 then error else . end", nil},
	} {
		t.Run(name, func(t *testing.T) {
			inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
				g.once()
				g.configure(gaugeSource + inUTC + c.settings)
				g.has = c.has
				if report := g.replace(ago(5*day), time.Time{}); report.Removed != 0 || report.Kept == 0 {
					t.Fatalf("%+v", report)
				}
				if got := len(g.numbers()); got != 4*24+1 {
					t.Fatalf("%d readings are left", got)
				}
			})
		})
	}
}

func TestOldReadingsPastRetentionStayAProblemUntilAccepted(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		g.once()
		g.configure(gaugeSource + inUTC + "prefix: new/")
		g.from = g.from.Add(10 * time.Hour)
		if report := g.mend(); report.Kept != 10 || g.hasOld(1)[0].Readings != 10 || len(g.numbers()) != 4*24+1 {
			t.Fatalf("%+v", report)
		}
		g.delete(repair.Selection{Prefix: "dam/"})
		if err := g.source.Recount(g.Context()); err != nil {
			t.Fatal(err)
		}
		g.hasOld(0)
		g.holdsAll("new/dam/%s")
	})
}

func TestReplaceLeavesAnotherSourceAlone(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		between := ago(30*time.Hour + 30*time.Minute)
		theirs := []string{idOf("other-dam", between), "dam/" + idOf("x", between), "dam/notes"}
		for i, id := range theirs {
			g.write(id, fmt.Sprintf(`{"n":%d}`, i))
		}
		g.once()
		g.configure(gaugeSource + inUTC + "key: .m")
		g.source.Neighbours = reading.Neighbours{"other-", "dam/"}
		g.mend()
		g.hasOld(0)
		for i, id := range theirs {
			if g.numbers()[int64(i)] != id {
				t.Errorf("%s is gone", id)
			}
		}
	})
}

// Replacing parts of the range, some of them cut short, must neither double nor lose a row.
func TestPiecemealRepairsOfAZoneEndWhole(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		east := random.IntN(25) - 12
		inGauge(t, east, gaugeSource+inUTC, func(g *gauge) {
			g.once()
			g.configure(gaugeSource +
				fmt.Sprintf("time: .t\ntimezone: '%+03d:00'\nwindow: %dh", east, 6+random.IntN(30)))
			for range 4 {
				answers := random.IntN(20)
				g.SetFault(func(w http.ResponseWriter, req *http.Request) bool {
					answers--
					if answers < 0 {
						w.WriteHeader(http.StatusBadRequest)
						return true
					}
					return g.serveRows(w, req)
				})
				from := ago(time.Duration(random.IntN(100)) * time.Hour)
				to := from.Add(time.Duration(random.IntN(40)) * time.Hour)
				order := poll.ReplaceOrder{From: from, To: to, Transport: g}
				if _, err := g.source.Replace(g.Context(), order); (err != nil) != (answers < 0) {
					t.Fatalf("seed %d: %v with %d answers left", seed, err, answers)
				}
				g.numbers()
			}
			g.SetFault(g.serveRows)
			if len(g.status().OldReadings) > 0 {
				g.mend()
			}
			g.hasOld(0)
			g.holdsAll("dam/%s")
		})
	}
}

func TestDeletedReadingsStayDeleted(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		g.once()
		if deleted := g.delete(repair.Selection{Device: new("dam"), From: ago(10 * time.Hour)}); deleted != 10 {
			t.Fatalf("deleted %d", deleted)
		}
		for _, settings := range []string{"", "key: .m"} {
			g.configure(gaugeSource + inUTC + settings)
			g.refetch(5 * day)
			if got := len(g.numbers()); got != len(g.times())-10 {
				t.Fatalf("%d of %d are stored with %q", got, len(g.times()), settings)
			}
		}
	})
}

func TestRenameMovesReadingsAndState(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		g.once()
		g.configure(strings.Replace(gaugeSource, "[dam]", "[weir]", 1) + inUTC)
		for _, dryRun := range []bool{true, false} {
			report, err := g.source.Rename(g.Context(), "dam", "weir", dryRun)
			if err != nil || report.Moved != len(g.times()) {
				t.Fatal(report, err)
			}
		}
		if report := g.once(); report.Readings != 0 || report.Rows > 30 {
			t.Fatalf("the new name started afresh: %+v", report)
		}
		g.holdsAll("weir/%s")
	})
}

func TestRenameKeepsEditsAndDeletes(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		g.once()
		at := g.times()
		g.write(idOf("dam", at[90]), `{"n":-1}`)
		g.delete(repair.Selection{Device: new("dam"), From: at[91], To: at[92]})
		g.configure(strings.Replace(gaugeSource, "[dam]", "[weir]", 1) + inUTC)
		if _, err := g.source.Rename(g.Context(), "dam", "weir", false); err != nil {
			t.Fatal(err)
		}
		g.refetch(5 * day)
		if stored := g.numbers(); len(stored) != len(at)-1 || stored[-1] != idOf("weir", at[90]) {
			t.Fatalf("%d of %d are stored, and the edit is %q", len(stored), len(at), stored[-1])
		}
		g.replace(ago(5*day), time.Time{})
		g.holdsAll("weir/%s")
	})
}

func TestRenameLosesNothingThatEitherNameHas(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		g.once()
		g.configure(strings.NewReplacer("[dam]", "[weir]", "5d", "10h").Replace(gaugeSource) + inUTC)
		g.once()
		differing := idOf("dam", ago(time.Minute))
		g.write(differing, `{"n":-1}`)
		report, err := g.source.Rename(g.Context(), "dam", "weir", false)
		if err != nil || report.Kept != 1 || report.Merged < 9 || report.Moved+report.Merged+1 != len(g.times()) {
			t.Fatal(report, err)
		}
		if stored := g.numbers(); len(stored) != len(g.times())+1 || stored[-1] != differing {
			t.Fatalf("%d readings are left", len(stored))
		}
	})
}

func TestARetiredDeviceIsNotAskedAndIsNoProblem(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		g.serve(poll.Part{})
		pass(time.Minute)
		if changed, err := g.source.Retire(g.Context(), "dam", false); !changed || err != nil {
			t.Fatal(changed, err)
		}
		pass(time.Second)
		g.requests()
		pass(2 * day)
		asked, status := len(g.requests()), g.status()
		if asked > 0 || status.States[device.Retired] != 1 || status.Devices != 1 {
			t.Fatalf("%d requests; %+v", asked, status)
		}
		if changed, err := g.source.Reinstate(g.Context(), "dam", false); !changed || err != nil {
			t.Fatal(changed, err)
		}
		pass(time.Minute)
		g.holdsAll("dam/%s")
		if _, err := g.source.Retire(g.Context(), "typo", false); err == nil {
			t.Fatal("retired a device that does not exist")
		}
	})
}

func TestARetiredDeviceOfASourceWithoutAListRaisesNoAlert(t *testing.T) {
	const source = "" +
		"url: http://platform.test/readings?start={from}&end={to}\nrecords: .data[]\ntime: .ts\ndevice: .station"
	inRig(t, source, func(r *rig) {
		r.Publish(series("gone", 10, time.Hour, time.Now())...)
		r.Publish(series("dead", 10, time.Hour, time.Now())...)
		r.serve(poll.Part{})
		pass(time.Minute)
		if _, err := r.source.Retire(r.Context(), "gone", false); err != nil {
			t.Fatal(err)
		}
		pass(day)
		for name, want := range map[string]device.State{"gone": device.Online, "dead": device.Silent} {
			last, err := r.store.Cursor(r.Context(), device.StatusCollection, "poll/river/state/"+name)
			if device.State(last) != want {
				t.Errorf("the last record of %s says %q: %v", name, last, err)
			}
		}
	})
}

func TestFailingDevicesAreAskedAtOnceAfterAReload(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		inGauge(t, 0, strings.Replace(gaugeSource, "[dam]", "[a, b, c, d, e, f]", 1)+inUTC, func(g *gauge) {
			g.source.Running = new(poll.Running)
			stop := g.serve(poll.Part{})
			pass(10 * time.Minute)
			g.SetFault(func(w http.ResponseWriter, _ *http.Request) bool {
				w.WriteHeader(http.StatusUnauthorized)
				return true
			})
			if err := g.source.Control().PollNow(g.Context()); err != nil {
				t.Fatal(err)
			}
			pass(10 * time.Minute)
			if g.status().Failing == 0 {
				t.Fatal("nothing fails")
			}
			g.SetFault(g.serveRows)
			if restarts {
				stop()
				g.serve(poll.Part{})
			} else {
				g.source.Running.RetryNow()
			}
			pass(time.Second)
			if status := g.status(); status.Failing > 0 || !status.DownSince.IsZero() {
				t.Fatalf("with a restart %t: %+v", restarts, status)
			}
		})
	}
}
