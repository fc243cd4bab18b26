package poll_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/source/poll"
)

// paged returns byDevice with more at the end of its URL.
func paged(query, settings string) string {
	return strings.Replace(byDevice, "{to}", "{to}"+query, 1) + "devices: [a]\nsince: 1d\n" + settings
}

func TestEveryWayPastACap(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		paged    bool
		most     int // requests
	}{
		"next link":             {paged("", "paging: {next: .next}"), true, 14},
		"cursor":                {paged("&cursor={cursor}", "paging: {cursor: .cursor}"), true, 14},
		"page":                  {paged("&page={page}", "limit: 50"), false, 15},
		"page, cap not known":   {paged("&page={page}", ""), false, 19},
		"offset":                {paged("&offset={offset}&n={limit}", "limit: 50"), false, 14},
		"offset and more":       {paged("&offset={offset}", "paging: {more: .next != null}"), true, 14},
		"page, limit too high":  {paged("&page={page}", "limit: 1000"), false, 27},
		"split, limit too high": {paged("", "limit: 1000"), false, 37},
		"split":                 {paged("", "limit: 50"), false, 34},
		"split, cap not told":   {paged("", ""), false, 37},
	} {
		for _, newestFirst := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", newest first ", newestFirst), func(t *testing.T) {
				inRig(t, c.settings, func(r *rig) {
					r.Platform = sim.New(sim.Config{Limit: 50, Paged: c.paged, NewestFirst: newestFirst})
					for _, row := range series("a", 170, time.Minute, ago(time.Hour)) {
						// Three rows an instant, so that pages end inside one.
						for _, measure := range []string{"x", "y", "z"} {
							r.Publish(
								sim.Row{Device: "a", Time: row.Time, Fields: row.Fields + `,"m":"` + measure + `"`},
							)
						}
					}
					if report := r.once(); report.Requests > int64(c.most) {
						t.Errorf("%d requests", report.Requests)
					}
					r.mirrors(510)
					if err := r.source.Control().Refetch(r.Context(), ago(day), ago(0)); err != nil {
						t.Fatal(err)
					}
					if report := r.once(); report.Readings != 0 || report.Rows < 510 {
						t.Errorf("fetching it again: %+v", report)
					}
				})
			})
		}
	}
}

// Platforms differ in which rows a cap drops, and in which ends of a window they include.
func TestSplittingWhateverTheCapDrops(t *testing.T) {
	const limit = 20
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 1))
		inRig(t, paged("", fmt.Sprint("limit: ", limit)), func(r *rig) {
			for i := range 150 {
				spread := []int{80_000, 3000, 200}[random.IntN(3)]
				r.Publish(
					sim.Row{
						Device: "a",
						Time:   ago(time.Duration(10+random.IntN(spread)) * time.Second),
						Fields: fmt.Sprintf(`"v":%d`, i),
					},
				)
			}
			r.SetFault(func(w http.ResponseWriter, req *http.Request) bool {
				from, _ := time.Parse(time.RFC3339, req.FormValue("start"))
				to, _ := time.Parse(time.RFC3339, req.FormValue("end"))
				rows := r.Rows("a", from.Add(time.Duration(seed%2)), to.Add(-time.Duration(seed/2%2)))
				switch seed / 4 % 3 {
				case 0: // the newest, in ascending order
					rows = rows[max(0, len(rows)-limit):]
				case 1:
					slices.Reverse(rows)
				case 2: // series by series
					slices.SortStableFunc(rows, func(a, b sim.Row) int { return len(a.Fields) - len(b.Fields) })
				}
				data := []json.RawMessage{}
				for _, row := range rows[:min(len(rows), limit)] {
					data = append(data, row.AppendJSON(nil))
				}
				return json.NewEncoder(w).Encode(map[string][]json.RawMessage{"data": data}) == nil
			})
			r.Logf("seed %d", seed)
			if report := r.once(); report.Requests > 80 {
				r.Errorf("%d requests", report.Requests)
			}
			r.mirrors(150)
		})
	}
}

func TestACapWithOnlyAStart(t *testing.T) {
	const settings = "url: http://platform.test/devices/a/readings?start={from}\nrecords: .data[]\ntime: .ts\nlimit: 10"
	inRig(t, settings, func(r *rig) {
		r.Platform = sim.New(sim.Config{Limit: 10, NewestFirst: true})
		r.Publish(series("a", 95, time.Hour, ago(0))...)
		r.onceFails("needs {to} or paging")
		r.Platform = sim.New(sim.Config{Limit: 10})
		r.Publish(series("a", 95, time.Hour, ago(0))...)
		r.once()
		r.mirrors(95)
	})
}

func TestABatchTooFullForOneInstant(t *testing.T) {
	names := sim.Names("d", 30)
	inRig(
		t,
		"url: http://platform.test/readings?devices={devices}&start={from}&end={to}\nrecords: .data[]\ntime: .ts\ndevice: .station\nlimit: 10\n"+listOf(
			names,
		),
		func(r *rig) {
			r.Platform = sim.New(sim.Config{Limit: 10})
			for _, name := range names {
				r.Publish(series(name, 3, time.Hour, ago(time.Hour))...)
			}
			r.once()
			r.mirrors(90)
		},
	)
}

func TestRowsOutOfReachAreAnError(t *testing.T) {
	for name, c := range map[string]struct{ settings, cause string }{
		"one instant over the cap": {paged("", "limit: 5"), "cannot be made shorter"},
		"a page that is ignored":   {paged("&p={page}", "limit: 5"), "further pages repeat the first"},
		"more, but no cursor":      {paged("&cursor={cursor}", "paging: {cursor: .typo, more: '.data != []'}"), "paging.cursor gives nothing"},
		"more, but no link":        {paged("", "paging: {next: .typo, more: '.data != []'}"), "check paging.next"},
		"too many pages":           {paged("&page={page}", "paging: {max_pages: 2}"), "max_pages"},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, c.settings, func(r *rig) {
				r.Platform = sim.New(sim.Config{Limit: 5})
				r.Publish(series("a", 20, 0, ago(time.Hour))...)
				r.onceFails(c.cause)
				if stored := r.stored(); len(stored) < 5 {
					t.Errorf("only %d of the rows received are stored", len(stored))
				}
			})
		})
	}
}

func TestLinkHeadersAreFollowed(t *testing.T) {
	inRig(t, "url: http://platform.test/rows?apikey=k-123\ntime: .t", func(r *rig) {
		r.SetFault(func(w http.ResponseWriter, req *http.Request) bool {
			if req.FormValue("apikey") != "k-123" {
				w.WriteHeader(http.StatusForbidden)
			} else if req.FormValue("after") == "" {
				w.Header().Set("Link", `</rows?a=1,2>; rel="first", </rows?after=1>; rel="next"`)
			}
			fmt.Fprintf(w, `[{"t":94672000%d}]`, len(req.FormValue("after")))
			return true
		})
		r.once()
		if len(r.stored()) != 2 {
			t.Errorf("stored %v", r.stored())
		}
	})
}

func TestALongQueryOutlastsThrottlingAndBlips(t *testing.T) {
	inRig(t, paged("&page={page}", "limit: 5"), func(r *rig) {
		r.Platform = sim.New(sim.Config{Limit: 5})
		r.Publish(series("a", 101, time.Minute, ago(0))...)
		r.SetFault(func(w http.ResponseWriter, _ *http.Request) bool {
			status, fails := map[int]int{3: http.StatusTooManyRequests, 5: http.StatusBadGateway}[r.Requests()%6]
			if fails {
				w.WriteHeader(status)
			}
			return fails
		})
		r.once()
		r.mirrors(101)
	})
}

func TestARoundNumberOfRowsIsCheckedOnce(t *testing.T) {
	inRig(
		t,
		"url: http://platform.test/readings?start={from}&end={to}\nrecords: .data[]\ntime: .ts\ndevice: .station\npolicy: fixed\nsince: 1h\nlookback: 0",
		func(r *rig) {
			for _, name := range sim.Names("d", 50) {
				for _, row := range series(name, 12, time.Hour, time.Now().Add(11*time.Hour-time.Minute)) {
					row.Available = row.Time
					r.Publish(row)
				}
			}
			r.serve(poll.Part{})
			pass(4*time.Hour + time.Minute)
			r.requests()
			pass(8 * time.Hour)
			if asked := len(r.requests()); asked != 8 {
				t.Errorf("%d requests in 8 hours", asked)
			}
			r.mirrors(600)
		},
	)
}

func TestAnUntoldCapThatOneInstantFills(t *testing.T) {
	inRig(
		t,
		"url: http://platform.test/readings?start={from}&end={to}\nrecords: .data[]\ntime: .ts\ndevice: .station\nsince: 5h",
		func(r *rig) {
			r.Platform = sim.New(sim.Config{Limit: 50})
			for _, name := range sim.Names("d", 50) {
				r.Publish(series(name, 3, time.Hour, ago(time.Hour))...)
			}
			// Nothing could show a further device.
			r.onceFails("stops at 50 rows")
			r.mirrors(150)
		},
	)
}

func TestACapCountsRowsAsThePlatformSentThem(t *testing.T) {
	for records, want := range map[string]int{
		`.data[] | select(.v % 3 == 0)`:                        57,
		`.data[] | select(.v < 10 or .v >= 160)`:               20,
		`.data | map(select(.v % 3 == 0)) | .[]`:               57,
		`.data[] | if .v % 3 == 0 then . else empty end`:       57,
		`.data[] | . + ({m: 1}, {m: 2})`:                       340,
		`.data[] | select(.v % 3 == 0) | . + ({m: 1}, {m: 2})`: 114,
	} {
		for _, settings := range []string{
			paged("", "limit: 50"), paged("", ""), paged("&page={page}", "limit: 50"), paged("&offset={offset}", ""),
			strings.Replace(paged("", "limit: 50"), "&end={to}", "", 1),
		} {
			inRig(t, strings.Replace(settings, ".data[]", "'"+records+"'", 1), func(r *rig) {
				r.Platform = sim.New(sim.Config{Limit: 50})
				r.Publish(series("a", 170, time.Minute, ago(time.Hour))...)
				r.once()
				if got := len(r.stored()); got != want {
					t.Errorf("%s: %d readings, want %d, with%s", records, got, want, settings)
				}
			})
		}
	}
}
