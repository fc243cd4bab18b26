package poll_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll"
)

// steady returns a vendor whose device a has reported every ten minutes for 40 days, and goes on.
func steady(v vendor) *vendor {
	v.zone, v.period, v.rows = time.UTC, 10*time.Minute, map[string][]vendorRow{}
	for t := ago(40 * day).Truncate(day); t.Before(time.Now().Add(5 * day)); t = t.Add(v.period) {
		v.rows["a"] = append(v.rows["a"], vendorRow{t, "x", t.Unix() % 97})
	}
	return &v
}

// withVendor runs a test on a steady vendor, whose last 20 days are wanted.
func withVendor(t *testing.T, faults vendor, keys string, test func(*rig, *vendor)) {
	t.Helper()
	inRig(t, byDevice+"devices: [a]", func(r *rig) {
		time.Sleep(50*day + 7*time.Minute)
		v := steady(faults)
		r.configure(v.settings() + "devices: [a]\nperiod: 10m\nsince: 20d\n" + keys)
		r.use(v)
		test(r, v)
	})
}

func (r *rig) holdsAllOf(v *vendor) {
	r.Helper()
	if problems := r.agreesWith(v, ago(20*day), ago(v.period)); len(problems) > 0 {
		r.Errorf("problems: %q", problems)
	}
}

// 20 days are 2,880 readings.
func TestEachFaultCostsFewRequests(t *testing.T) {
	for name, c := range map[string]struct {
		vendor
		keys string
		most int64
	}{
		"none":                {vendor{Ends: "from to"}, "", 10},
		"a cap of 128":        {vendor{Ends: "from to", RowCap: 128}, "", 34},
		"newest first":        {vendor{Ends: "from to", RowCap: 96, Order: "newest"}, "", 44},
		"a cap of 3":          {vendor{Ends: "from to", RowCap: 3}, "", 3000},
		"6 hours from start":  {vendor{Ends: "from to", RangeCap: 6 * time.Hour, RangeFault: "start"}, "", 110},
		"3 days before end":   {vendor{Ends: "from to", RangeCap: 3 * day, RangeFault: "end"}, "", 18},
		"nothing past 12 h":   {vendor{Ends: "from to", RangeCap: 12 * time.Hour, RangeFault: "empty"}, "", 80},
		"short pages":         {vendor{Ends: "from to", RowCap: 20, Paging: "page", AsksLimit: true}, "limit: 1000", 300},
		"an ignored page":     {vendor{Ends: "from to", RowCap: 100, Paging: "ignored"}, "", 50},
		"a stuck cursor":      {vendor{Ends: "from to", RowCap: 100, Paging: "stuck"}, "", 50},
		"pages from 0":        {vendor{Ends: "from to", RowCap: 100, Paging: "from zero"}, "limit: 100", 36},
		"one empty answer":    {vendor{Ends: "from to", EmptyAt: 4}, "", 14},
		"a day a request":     {vendor{Ends: "day"}, "window: 1d", 24},
		"a day, not told":     {vendor{Ends: "day"}, "", 22},
		"a month a request":   {vendor{Ends: "month"}, "", 2},
		"an end and a limit":  {vendor{Ends: "to", RowCap: 200, Order: "newest"}, "limit: 200", 18},
		"a start and a cap":   {vendor{Ends: "from", RowCap: 128}, "", 28},
		"inclusive dates":     {vendor{Ends: "from to", Format: "date", InclusiveEnd: true, RowCap: 200}, "", 35},
		"sums cut to windows": {vendor{Ends: "from to", Sums: "left"}, "", 10},
		"sums that end":       {vendor{Ends: "from to", Sums: "right", RowCap: 128}, "", 34},
	} {
		t.Run(name, func(t *testing.T) {
			withVendor(t, c.vendor, c.keys, func(r *rig, v *vendor) {
				v.patience = int(c.most) + 100
				report := r.once()
				if report.Requests > c.most {
					t.Errorf("%d requests", report.Requests)
				}
				r.holdsAllOf(v)
				if status := r.status(); status.History != 1 || status.States[device.Online] != 1 {
					t.Errorf("status %+v", status)
				}
			})
		})
	}
}

func TestAPlatformThatSendsOneRowOfAWindow(t *testing.T) {
	for _, order := range []string{"oldest", "newest"} {
		withVendor(t, vendor{Ends: "from to", RowCap: 1, Order: order}, "", func(r *rig, v *vendor) {
			r.configure(v.settings() + "devices: [a]\nperiod: 10m\nsince: 3h")
			r.once()
			if problems := r.agreesWith(v, ago(3*time.Hour), ago(0)); len(problems) > 0 {
				t.Error(problems)
			}
		})
	}
}

func TestWhatWasLearnedOfAPlatformIsKept(t *testing.T) {
	withVendor(t, vendor{Ends: "from to", RowCap: 100, Paging: "from zero"}, "limit: 100", func(r *rig, v *vendor) {
		r.once()
		pass(time.Hour)
		r.requests()
		r.once()
		if asked := r.requests(); len(asked) != 1 || asked[0].FormValue("page") != "0" {
			t.Errorf("%d requests, the first for %s", len(asked), asked[0].URL)
		}
		r.holdsAllOf(v)
	})
}

func TestACapThatIsLoweredLater(t *testing.T) {
	for _, order := range []string{"oldest", "newest"} {
		withVendor(t, vendor{Ends: "from to", Order: order}, "", func(r *rig, v *vendor) {
			r.once()
			v.RowCap = 77
			pass(3 * day)
			r.once()
			r.holdsAllOf(v)
		})
	}
}

func TestHistoryOfFormat1IsFetchedAgainOnceACapShows(t *testing.T) {
	inRig(t, byDevice+"devices: [a]", func(r *rig) {
		// This device's backfill began on 23 February 2026, and counts as fetched up to 4 March.
		state, err := os.ReadFile("schedule/testdata/device.v1")
		if err == nil {
			err = r.store.SetCursor(r.Context(), "river", r.source.Cursor("device/a"), state)
		}
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Until(time.Date(2026, time.March, 20, 0, 0, 0, 0, time.UTC)))
		v := steady(vendor{Ends: "from to", RowCap: 128})
		r.configure(v.settings() + "devices: [a]")
		r.use(v)
		r.serve(poll.Part{})
		pass(time.Minute)
		r.agreesWith(v, time.Date(2026, time.February, 24, 0, 0, 0, 0, time.UTC), ago(time.Hour))
	})
}

func TestNoRequestIsLongerThanTheWindow(t *testing.T) {
	for _, format := range []string{"date", "unix", `"%Y-%m-%dT%H"`} {
		for _, window := range []time.Duration{day, 7 * day} {
			faults := vendor{Ends: "from to", Format: format, RangeCap: window, RangeFault: "empty"}
			withVendor(t, faults, fmt.Sprint("window: ", window), func(r *rig, v *vendor) {
				r.serve(poll.Part{})
				pass(2 * day)
				r.holdsAllOf(v)
				if v.longest > window {
					t.Errorf("with %s, a request was %s long", format, v.longest)
				}
			})
		}
	}
}

func TestAnInclusiveEndIsNeverInTheFuture(t *testing.T) {
	faults := vendor{Ends: "from to", Format: "date", InclusiveEnd: true, RangeCap: 7 * day, RangeFault: "empty"}
	withVendor(t, faults, "inclusive_end: true\nwindow: 7d", func(r *rig, v *vendor) {
		r.serve(poll.Part{})
		pass(day)
		r.holdsAllOf(v)
		for _, asked := range r.requests() {
			if v.parse(asked.FormValue("to")).After(asked.at) {
				t.Fatalf("at %s it asked for %s", asked.at, asked.URL)
			}
		}
		if v.longest != 6*day {
			t.Errorf("the dates of a request were up to %s apart", v.longest)
		}
	})
}

func TestFinishedSumsStayWhole(t *testing.T) {
	for _, sums := range []string{"left", "right"} {
		for _, period := range []time.Duration{time.Hour, day} {
			inRig(t, byDevice+"devices: [a]", func(r *rig) {
				// The buckets are those of another zone, and the source is not told their length.
				v := &vendor{
					Ends:   "from to",
					Sums:   sums,
					zone:   time.UTC,
					period: period,
					rows:   map[string][]vendorRow{},
				}
				for t := ago(50 * day).Add(390 * time.Minute); t.Before(time.Now().Add(9 * day)); t = t.Add(period) {
					v.rows["a"] = append(v.rows["a"], vendorRow{Time: t, Series: "x"})
				}
				pass(47 * time.Minute)
				r.configure(v.settings() + "devices: [a]\nsince: 40d")
				r.use(v)
				start := ago(40 * day)
				r.serve(poll.Part{})
				pass(5 * day)
				r.agreesWith(v, start, ago(3*period))
			})
		}
	}
}

func TestATimeAxisThatStartsAtFrom(t *testing.T) {
	for _, period := range []string{"period: 7m", ""} {
		const keys = "url: http://platform.test/?from={from}&to={to}\ntime: .t\ntime_format: unix_ms\nsince: 3d\n"
		inRig(t, keys+period, func(r *rig) {
			r.SetFault(func(w http.ResponseWriter, req *http.Request) bool {
				from, _ := strconv.ParseInt(req.FormValue("from"), 10, 64)
				to, _ := strconv.ParseInt(req.FormValue("to"), 10, 64)
				rows := []map[string]int64{}
				for ; from < to; from += 7 * 60_000 {
					rows = append(rows, map[string]int64{"t": from})
				}
				return json.NewEncoder(w).Encode(rows) == nil
			})
			pass(1234567 * time.Millisecond)
			r.serve(poll.Part{})
			pass(4 * day)
			if count := len(r.stored()); count < 1438 || count > 1441 {
				t.Errorf("%q: %d readings for 7 days at one every 7 minutes", period, count)
			}
		})
	}
}

func TestAStatusThatMeansNoData(t *testing.T) {
	inRig(t, byDevice+"devices: [a]", func(r *rig) {
		r.Publish(series("a", 30, time.Hour, ago(2*day))...)
		r.failWith(http.StatusNotFound, func(req *http.Request) bool {
			from, _ := time.Parse(time.RFC3339, req.FormValue("start"))
			to, _ := time.Parse(time.RFC3339, req.FormValue("end"))
			return len(r.Rows("a", from, to)) == 0
		})
		r.onceFails("404")
		r.configure(byDevice + "devices: [a]\nempty: [404]")
		r.once()
		r.mirrors(30)
	})
}

func TestAnAnswerThatIsBeingPreparedIsWaitedFor(t *testing.T) {
	inRig(t, byDevice+"devices: [a]", func(r *rig) {
		r.Publish(series("a", 200, time.Hour, ago(0))...)
		ready := map[string]time.Time{}
		r.SetFault(func(w http.ResponseWriter, req *http.Request) bool {
			if _, begun := ready[req.URL.RawQuery]; !begun {
				ready[req.URL.RawQuery] = time.Now().Add(30 * time.Second)
			}
			preparing := time.Now().Before(ready[req.URL.RawQuery])
			if preparing {
				w.Header().Set("Retry-After", "20")
				w.WriteHeader(http.StatusAccepted)
			}
			return preparing
		})
		r.once()
		if stored := len(r.stored()); stored != 169 {
			t.Errorf("%d readings of a week", stored)
		}
	})
}

func TestWhatIsOutOfReachIsAProblemUntilMendedOrAccepted(t *testing.T) {
	faults := vendor{Ends: "from to", Format: "date", RowCap: 100}
	isProblem := func(r *rig) {
		r.Helper()
		r.onceFails("stops at 100 rows")
		status := r.status()
		named := strings.Contains(status.Missing, "from "+ago(20*day).UTC().Format(time.RFC3339))
		if !named || status.Incomplete != 1 || status.History > 0.5 || status.States[device.Silent] > 0 {
			r.Fatalf("status %+v", status)
		}
	}
	withVendor(t, faults, "", func(r *rig, v *vendor) {
		isProblem(r)
		v.Format = "unix"
		r.configure(v.settings() + "devices: [a]\nsince: 20d")
		r.once()
		r.holdsAllOf(v)
	})
	withVendor(t, faults, "", func(r *rig, _ *vendor) {
		isProblem(r)
		if err := r.source.Control().AcceptMissing(r.Context(), 0); err != nil {
			t.Fatal(err)
		}
		r.once()
		if status := r.status(); status.Missing != "" || status.History != 1 {
			t.Errorf("status %+v", status)
		}
		pass(day)
		r.onceFails("stops at 100 rows")
	})
}

func TestACapThatHidesTheNewestReadingsIsNoSilence(t *testing.T) {
	withVendor(t, vendor{Ends: "month", RowCap: 500}, "", func(r *rig, _ *vendor) {
		r.serve(poll.Part{})
		pass(time.Hour)
		if status := r.status(); status.States[device.Unreachable] != 1 ||
			!strings.Contains(status.Missing, "500 rows") {
			t.Errorf("status %+v", status)
		}
	})
}

func TestAPlatformThatIgnoresTheWindow(t *testing.T) {
	// It sends the same rows to any request: its latest, or all that it has.
	misspelled := strings.NewReplacer("start=", "since=", "end=", "until=").Replace(byDevice) + "devices: [a]\n"
	inRig(t, misspelled, func(r *rig) {
		r.Publish(series("a", 30, time.Hour, ago(0))...)
		r.once()
		if status := r.status(); !strings.Contains(status.Missing, "the same rows whatever the window") {
			t.Errorf("status %+v", status)
		}
		pass(time.Hour)
		r.Publish(series("a", 1, time.Hour, ago(0))...)
		r.once()
		if status := r.status(); status.Missing != "" {
			t.Errorf("once the answer has grown: %s", status.Missing)
		}
	})
}

func TestExpressionsReadTheListsColumns(t *testing.T) {
	inRig(t, byDevice+"devices: [{id: a, site: north}]\nvalues: '{site: $columns.site, v}'", func(r *rig) {
		r.Publish(series("a", 1, time.Hour, ago(0))...)
		r.once()
		if got := r.stored()[idOf("a", ago(0))]; got != `{"site":"north","v":0}` {
			t.Errorf("stored %s", got)
		}
	})
}

func TestCapsThatASlowSeriesHides(t *testing.T) {
	for name, faults := range map[string]vendor{
		"on each series":          {Ends: "from to", SeriesCap: 144},
		"on each, in their order": {Ends: "from to", SeriesCap: 300, Order: "series"},
		"on all pages together":   {Ends: "from to", TotalCap: 1200, RowCap: 100, Paging: "cursor", Order: "series"},
	} {
		t.Run(name, func(t *testing.T) {
			withVendor(t, faults, "", func(r *rig, v *vendor) {
				for i, row := range v.rows["a"] {
					if i%6 == 0 {
						v.rows["a"] = append(v.rows["a"], vendorRow{row.Time, "y", 1})
					}
				}
				slices.SortStableFunc(v.rows["a"], func(a, b vendorRow) int { return a.Time.Compare(b.Time) })
				r.once()
				r.holdsAllOf(v)
			})
		})
	}
}

func TestLongWindowsThatAreThinned(t *testing.T) {
	for _, points := range []int{50, 400} {
		withVendor(t, vendor{Ends: "from to", MostPoints: points}, "", func(r *rig, v *vendor) {
			r.once()
			r.holdsAllOf(v)
		})
	}
	withVendor(t, vendor{Ends: "from to"}, "", func(r *rig, v *vendor) {
		r.once()
		v.MostPoints = 400
		report, err := r.source.Replace(r.Context(), poll.ReplaceOrder{From: ago(20 * day), Transport: r})
		if err != nil || report.Removed > 0 {
			t.Errorf("replacing gave %+v, %v", report, err)
		}
	})
}

func TestAStoppedDeviceBehindACapOnTheRange(t *testing.T) {
	withVendor(t, vendor{Ends: "from to", RangeCap: 12 * time.Hour, RangeFault: "empty"}, "", func(r *rig, v *vendor) {
		v.rows["a"] = slices.DeleteFunc(v.rows["a"], func(row vendorRow) bool { return row.Time.After(ago(3 * day)) })
		r.once()
		r.holdsAllOf(v)
	})
}

func TestRequestsThatOnlyCheckMayBeRefused(t *testing.T) {
	for name, refuses := range map[string]func(v *vendor, req *http.Request) (status int){
		"a page past the end": func(v *vendor, req *http.Request) int {
			from, to := v.window(req)
			page, _ := strconv.Atoi(req.FormValue("page"))
			return statusIf(page > 1 && (page-1)*v.RowCap >= len(v.between("a", from, to)), http.StatusBadRequest)
		},
		"page 0": func(_ *vendor, req *http.Request) int {
			return statusIf(req.FormValue("page") == "0", http.StatusBadGateway)
		},
		"a start before since": func(v *vendor, req *http.Request) int {
			return statusIf(v.parse(req.FormValue("from")).Before(ago(20*day)), http.StatusBadRequest)
		},
		"a short window": func(v *vendor, req *http.Request) int {
			from, to := v.window(req)
			return statusIf(to.Sub(from) < 20*time.Hour, http.StatusBadRequest)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withVendor(
				t,
				vendor{Ends: "from to", RowCap: 500, Paging: "page"},
				"limit: 500\nconcurrency: 1",
				func(r *rig, v *vendor) {
					r.SetFault(func(w http.ResponseWriter, req *http.Request) bool {
						if status := refuses(v, req); status != 0 {
							w.WriteHeader(status)
							return true
						}
						return v.answer(w, req)
					})
					r.once()
					r.holdsAllOf(v)
				},
			)
		})
	}
}

func statusIf(refused bool, status int) int {
	if refused {
		return status
	}
	return 0
}

func TestDaysThatCannotBeNarrowed(t *testing.T) {
	for name, c := range map[string]struct {
		vendor
		keep    func(t time.Time) bool
		doubted bool
	}{
		"a cap below the limit": {vendor{Ends: "day", RowCap: 100, KeepsTail: true}, nil, true},
		"a small cap":           {vendor{Ends: "day", RowCap: 8}, nil, true},
		"a device of the day":   {vendor{Ends: "day"}, func(t time.Time) bool { return t.Hour() >= 6 && t.Hour() < 18 }, false},
		"a device of today":     {vendor{Ends: "day"}, func(t time.Time) bool { return t.After(ago(8 * time.Hour)) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			withVendor(t, c.vendor, "limit: 1000", func(r *rig, v *vendor) {
				v.rows["a"] = slices.DeleteFunc(
					v.rows["a"], func(row vendorRow) bool { return c.keep != nil && !c.keep(row.Time) },
				)
				r.once()
				if problems := r.agreesWith(v, ago(20*day), ago(day)); len(problems) > 0 != c.doubted {
					t.Errorf("problems: %q", problems)
				}
			})
		})
	}
}

func TestADoubtOfANewDeviceEndsWithItsNextReading(t *testing.T) {
	withVendor(t, vendor{Ends: "from", Order: "newest"}, "", func(r *rig, v *vendor) {
		v.rows["a"] = slices.DeleteFunc(v.rows["a"], func(row vendorRow) bool { return row.Time.Before(ago(3 * day)) })
		r.serve(poll.Part{})
		pass(time.Minute)
		if !strings.Contains(r.status().Missing, "may be missing") {
			t.Errorf("status %+v", r.status())
		}
		pass(30 * time.Minute)
		r.holdsAllOf(v)
	})
}
