package poll_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/syncline/syncline/internal/source/poll"
)

// A gauge is a platform with a row every hour, in the local time of its zone.
// Each row has a number of its own, and it answers a query for the times as written.
type gauge struct {
	*rig
	zone *time.Location
	// from is its first row's time; has, if set, hides others.
	from time.Time
	has  func(time.Time) bool
}

const gaugeSource = `
url: http://platform.test/{device}?start={from}&end={to}
devices: [dam]
time_format: datetime
since: 5d
`

func inGauge(t *testing.T, hoursEast int, settings string, test func(*gauge)) {
	t.Helper()
	inRig(t, settings, func(r *rig) {
		g := &gauge{rig: r, zone: time.FixedZone("", hoursEast*3600), from: ago(4 * day)}
		pass(time.Minute)
		r.SetFault(g.serveRows)
		test(g)
	})
}

func (g *gauge) times() (times []time.Time) {
	for t := g.from; !t.After(time.Now()); t = t.Add(time.Hour) {
		if g.has == nil || g.has(t) {
			times = append(times, t)
		}
	}
	return times
}

func numberOf(t time.Time) int64 { return t.Unix() / 3600 }

func (g *gauge) serveRows(w http.ResponseWriter, req *http.Request) bool {
	start, end := req.URL.Query().Get("start"), req.URL.Query().Get("end")
	var rows []string
	for _, t := range g.times() {
		local := t.In(g.zone).Format(time.DateTime)
		if start == "" || local >= start && local <= end {
			sent := t.Add(7 * time.Minute).In(g.zone).Format(time.DateTime)
			rows = append(rows, fmt.Sprintf(`{"t":%q,"sent":%q,"site":"upper","m":"level","n":%d}`,
				local, sent, numberOf(t)))
		}
	}
	fmt.Fprintf(w, "[%s]", strings.Join(rows, ","))
	return true
}

// numbers returns the ids of the stored readings by their rows' numbers, and fails if a row is stored twice.
func (g *gauge) numbers() map[int64]string {
	g.Helper()
	ids := map[int64]string{}
	for id, values := range g.stored() {
		var row struct{ N int64 }
		if err := json.Unmarshal([]byte(values), &row); err != nil {
			g.Fatal(err)
		}
		if other, twice := ids[row.N]; twice {
			g.Fatalf("one row is stored as both %s and %s", id, other)
		}
		ids[row.N] = id
	}
	return ids
}

// holdsAll checks that the store is the platform's rows, under the ids that format makes of their times.
func (g *gauge) holdsAll(format string) {
	g.Helper()
	want := map[int64]string{}
	for _, t := range g.times() {
		want[numberOf(t)] = fmt.Sprintf(format, idOf("", t)[1:])
	}
	if diff := cmp.Diff(want, g.numbers()); diff != "" {
		g.Fatalf("%.3000s", diff)
	}
}

func (g *gauge) hasOld(want int) []poll.OldReadings {
	g.Helper()
	old := g.status().OldReadings
	if len(old) != want {
		g.Fatalf("status has %d ranges of old readings, want %d: %v", len(old), want, old)
	}
	return old
}

// replace checks on the way that a dry run changes nothing, and foretells the real one.
func (r *rig) replace(from, to time.Time) poll.ReplaceReport {
	r.Helper()
	before := r.stored()
	order := poll.ReplaceOrder{From: from, To: to, DryRun: true, Transport: r}
	foretold, err := r.source.Replace(r.Context(), order)
	if err != nil || !maps.Equal(before, r.stored()) {
		r.Fatalf("the dry run failed or changed readings: %v", err)
	}
	order.DryRun = false
	report, err := r.source.Replace(r.Context(), order)
	if err != nil || report.Replaced != foretold.Replaced {
		r.Fatalf("did %+v after a dry run of %+v: %v", report, foretold, err)
	}
	return report
}

// mend runs the command that status names.
func (g *gauge) mend() poll.ReplaceReport {
	g.Helper()
	words := strings.Fields(g.hasOld(1)[0].Mend)
	from, err := time.Parse(time.RFC3339, words[slices.Index(words, "--from")+1])
	if err != nil {
		g.Fatal(err)
	}
	return g.replace(from, time.Time{})
}

func (r *rig) refetch(d time.Duration) {
	r.Helper()
	if err := r.source.Control().Refetch(r.Context(), ago(d), time.Time{}); err != nil {
		r.Fatal(err)
	}
	r.once()
}

const inUTC = "time: .t\ntimezone: UTC\n"

func TestAChangeOfMappingDoublesNothingAndIsMended(t *testing.T) {
	for name, change := range map[string]struct {
		hoursEast          int
		before, after, ids string
	}{
		"key added":       {0, inUTC, inUTC + "key: .m", "dam/%s/level"},
		"key removed":     {0, inUTC + "key: .m", inUTC, "dam/%s"},
		"prefix":          {0, inUTC + "prefix: a/", inUTC + "prefix: b-", "b-dam/%s"},
		"device":          {0, inUTC, inUTC + "device: .site", "upper/%s"},
		"time":            {0, "time: .sent\ntimezone: UTC", inUTC, "dam/%s"},
		"times move back": {8, inUTC, "time: .t\ntimezone: '+08:00'", "dam/%s"},
		"times move on":   {-8, inUTC, "time: .t\ntimezone: '-08:00'", "dam/%s"},
		"all at once": {
			8, inUTC + "values: '{n}'",
			"time: .t\ntimezone: '+08:00'\nkey: .m\nprefix: x/\ndevice: .site", "x/upper/%s/level",
		},
		"days were misread": {0, inUTC + "row_time_format: '%Y-%d-%m %H:%M:%S'", inUTC, "dam/%s"},
	} {
		t.Run(name, func(t *testing.T) {
			inGauge(t, change.hoursEast, gaugeSource+change.before, func(g *gauge) {
				pass(9 * day)
				g.from = ago(4*day + time.Minute)
				g.once()
				stored := len(g.numbers())
				g.configure(gaugeSource + change.after)
				if old := g.hasOld(1)[0]; old.Readings != int64(stored) {
					t.Fatalf("%v, but %d are stored", old, stored)
				}
				stop := g.serve(poll.Part{})
				for range 4 {
					pass(12 * time.Hour)
					g.numbers()
				}
				stop()
				g.refetch(10 * day)
				newest := ago(time.Minute)
				if id := g.numbers()[numberOf(newest)]; id != fmt.Sprintf(change.ids, idOf("", newest)[1:]) {
					t.Fatalf("the newest reading is stored as %q", id)
				}
				if !strings.Contains(g.log.String(), g.hasOld(1)[0].Mend) {
					t.Fatalf("the log lacks the command:\n%s", &g.log)
				}
				g.mend()
				g.hasOld(0)
				g.holdsAll(change.ids)
				g.refetch(10 * day)
				g.holdsAll(change.ids)
			})
		})
	}
}

func TestARespellingRaisesNothingLasting(t *testing.T) {
	for _, after := range []string{
		"time: '.[\"t\"]'\ntimezone: UTC", "time: .t\ntimezone: Europe/London", inUTC + "device: $device",
	} {
		inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
			g.once()
			g.configure(gaugeSource + after)
			g.serve(poll.Part{})
			pass(5 * time.Second)
			g.hasOld(0)
			pass(3*time.Hour + 50*time.Minute)
			g.holdsAll("dam/%s")
		})
	}
}

func TestZonesThatAgreeInOneSeasonAreNoRespelling(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		pass(299 * day) // to 26 October, three days before the clocks go back
		g.from = ago(day + time.Minute)
		g.once()
		pass(10 * day)
		g.once()
		g.configure(gaugeSource + "time: .t\ntimezone: Europe/London")
		g.once()
		g.hasOld(1)
	})
}

func TestUndoingAChangeEndsTheProblem(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		g.once()
		g.configure(gaugeSource + inUTC + "key: .m")
		g.once()
		g.hasOld(1)
		g.configure(gaugeSource + inUTC)
		g.hasOld(0)

		// What was stored meanwhile is the odd one out.
		g.configure(gaugeSource + inUTC + "key: .m")
		pass(2 * time.Hour)
		g.once()
		g.configure(gaugeSource + inUTC)
		g.once()
		if old := g.hasOld(1)[0]; old.Readings != 2 || old.Change != `key was ".m"` {
			t.Fatal(old)
		}
		g.mend()
		g.holdsAll("dam/%s")
	})
}

func TestAMappingThatStoredNothingLeavesNoTrace(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC+"key: .m | error", func(g *gauge) {
		g.once()
		g.configure(gaugeSource + inUTC)
		g.hasOld(0)
		g.once()
		g.hasOld(0)
		g.holdsAll("dam/%s")
	})
}

func TestAStoreWithoutARecordedMappingAdoptsThePresentOne(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		g.once()
		if err := g.store.SetCursor(g.Context(), "river", "poll/river/mappings", nil); err != nil {
			t.Fatal(err)
		}
		g.once()
		g.hasOld(0)
		g.configure(gaugeSource + inUTC + "key: .m")
		if old := g.hasOld(1)[0]; int(old.Readings) != len(g.times()) {
			t.Fatal(old)
		}
	})
}

func TestAcceptedReadingsStayAndNoneIsLostOrDoubled(t *testing.T) {
	for _, source := range []string{gaugeSource, "url: http://platform.test/all\ndevice: .site\n"} {
		inGauge(t, 8, source+inUTC, func(g *gauge) {
			g.once()
			g.configure(source + "time: .t\ntimezone: '+08:00'")
			pass(3 * time.Hour)
			g.once()
			if err := g.source.AcceptOldReadings(g.Context()); err != nil {
				t.Fatal(err)
			}
			for range 3 {
				g.once()
				g.hasOld(0)
				if stored := g.numbers(); len(stored) != len(g.times()) {
					t.Fatalf("%d of %d rows are stored", len(stored), len(g.times()))
				}
				pass(5 * day)
			}
		})
	}
}

func TestRetriedAndPrunedRowsAreNotDoubled(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		g.once()
		g.configure(gaugeSource + inUTC + "values: error")
		if g.once().Aside == 0 {
			t.Fatal("the overlap was not set aside")
		}
		g.configure(gaugeSource + inUTC + "key: .m")
		if stored, err := g.source.RetryAside(g.Context()); stored != 0 || err != nil {
			t.Fatal(stored, err)
		}
		g.holdsAll("dam/%s")
		g.pruneAll()
		g.refetch(5 * day)
		if back := g.stored(); len(back) > 0 {
			t.Fatalf("%d pruned readings came back under new ids", len(back))
		}
	})
}

func TestTwoProcessesCannotMixMappingsUnseen(t *testing.T) {
	inGauge(t, 0, gaugeSource+inUTC, func(g *gauge) {
		ended, runner := make(chan error), g.source.NewRunner(poll.Options{Transport: g})
		go func() { ended <- runner.Run(g.Context()) }()
		pass(time.Minute)
		g.configure(gaugeSource + inUTC + "key: .m")
		g.once()
		if err := <-ended; err == nil || !strings.Contains(err.Error(), "another process") {
			t.Fatal(err)
		}
		g.numbers()
	})
}
