package poll_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/source/poll"
)

var platforms = flag.Int("platforms", 60, "how many platforms to generate")

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// generateVendor returns a vendor, the further keys of its source, and whether all its rows are within reach.
func generateVendor(random *rand.Rand, history time.Duration) (v *vendor, keys string, reachable bool) {
	v = &vendor{
		Ends:   pick(random, "from to", "from to", "from to", "from to", "from to", "from", "to", "day", "month"),
		Format: pick(random, "", "", "unix", "date", `"%Y-%m-%dT%H"`),
		Order:  pick(random, "oldest", "newest", "series"),
		Paging: pick(random, "", "", "", "", "page", "offset", "cursor", "from zero", "skipping", "ignored", "stuck"),
		Sums:   pick(random, "", "", "", "left", "right"),
		period: pick(random, 20*time.Minute, time.Hour, time.Hour, 3*time.Hour),
	}
	v.zone, _ = time.LoadLocation(pick(random, "UTC", "Asia/Kolkata", "America/New_York"))
	v.ExcludesEnd, v.ExcludesStart = random.IntN(2) == 0, random.IntN(4) == 0 && v.Format != "date" && v.Sums == ""
	v.InclusiveEnd = v.Format == "date" && random.IntN(2) == 0
	series := []string{"x", "y", "z"}[:pick(random, 1, 1, 2, 3)]
	if v.Paging != "" || v.Ends == "to" || random.IntN(3) > 0 {
		v.RowCap = 16 + random.IntN(pick(random, 20, 200, 400))
	}
	v.KeepsTail = v.Paging == "" && v.RowCap > 0 && random.IntN(4) == 0
	if v.Ends == "from to" && random.IntN(3) == 0 {
		v.RangeCap, v.RangeFault = time.Duration(49+random.IntN(200))*time.Hour, pick(random, "start", "end", "empty")
	}
	coarse := v.Format == "date" || v.Ends == "day" || v.Ends == "month"
	if v.Sums == "right" && coarse {
		v.Sums = "left" // No day's window would hold all of the bucket that ends it.
	}
	if v.Sums != "" && coarse {
		v.period = min(v.period, time.Hour) // Longer buckets would straddle midnight once the clocks change.
	}
	if v.Paging == "skipping" && (coarse || v.Ends != "from to") {
		v.Paging = "ignored" // Without narrower windows, nothing tells its gaps from a device's.
	}
	if random.IntN(2) == 0 {
		v.EmptyAt = 1 + random.IntN(pick(random, 5, 40))
	}
	switch v.Ends {
	case "from": // As the manual asks of a platform with one end.
		v.Order, v.KeepsTail = "oldest", false
	case "to":
		v.Order, v.KeepsTail = "newest", false
		v.AsksLimit = true
		keys += fmt.Sprintf("limit: %d\n", pick(random, v.RowCap, 1000))
	case "day", "month":
		v.ExcludesStart, v.Sums = false, ""
	}
	if v.Ends != "to" && (v.Paging == "skipping" || v.RowCap > 0 && random.IntN(4) == 0) {
		v.AsksLimit = true
		keys += fmt.Sprintf("limit: %d\n", skippingLimit)
	}
	if v.Ends == "day" && random.IntN(2) == 0 {
		keys += "window: 1d\n"
	} else if v.Ends == "from to" && random.IntN(4) == 0 {
		keys += "window: 5d\n"
	}
	if random.IntN(2) == 0 {
		keys += fmt.Sprintf("period: %s\n", v.period)
	}
	v.generateRows(random, history, series)
	pages := v.Paging == "page" || v.Paging == "offset" || v.Paging == "cursor" || v.Paging == "from zero"
	return v, keys, !coarse || pages && !v.AsksLimit
}

// generateRows gives each device a first and a last day, outages, and readings out of turn.
func (v *vendor) generateRows(random *rand.Rand, history time.Duration, series []string) {
	v.rows = map[string][]vendorRow{}
	year, month, date := ago(history + 2*day).In(v.zone).Date()
	for _, device := range []string{"a", "b"} {
		t := time.Date(year, month, date, 0, 0, 0, 0, v.zone)
		if v.Sums == "" {
			t = t.Add(time.Duration(random.IntN(2)*random.IntN(3600)) * time.Second)
		}
		end := time.Now().Add(3 * day)
		if random.IntN(4) == 0 {
			t = t.Add(time.Duration(random.Int64N(int64(history))).Truncate(v.period))
		}
		if random.IntN(4) == 0 {
			end = ago(time.Duration(random.Int64N(int64(history / 2))))
		}
		irregular := v.Sums == "" && random.IntN(4) == 0
		for ; t.Before(end); t = t.Add(v.period) {
			if random.IntN(400) == 0 {
				t = t.Add(time.Duration(random.IntN(100)) * v.period)
			}
			for _, name := range series {
				v.rows[device] = append(v.rows[device], vendorRow{t, name, t.Unix() % 97})
			}
			if irregular && random.IntN(5) == 0 {
				extra := t.Add(time.Duration(1+random.IntN(1000)) * time.Second)
				v.rows[device] = append(v.rows[device], vendorRow{extra, series[0], -1})
			}
		}
	}
}

// use makes the vendor the rig's platform.
func (r *rig) use(v *vendor) {
	var one sync.Mutex
	r.SetFault(func(w http.ResponseWriter, req *http.Request) bool {
		one.Lock()
		defer one.Unlock()
		if patience := cmp.Or(v.patience, 8000); v.requests == patience {
			r.Error("the requests do not end")
			v.requests++
		} else if v.requests > patience {
			w.WriteHeader(http.StatusForbidden)
			return true
		}
		return v.answer(w, req)
	})
}

// agreesWith checks that every reading from one time to another is stored and right, or
// lies in a range that status names, and that nothing else is stored. It returns those ranges.
func (r *rig) agreesWith(v *vendor, from, to time.Time) (problems []string) {
	r.Helper()
	survey, err := r.source.Survey(r.Context())
	if err != nil {
		r.Fatal(err)
	}
	stored := r.stored()
	for device, rows := range v.rows {
		described, _ := survey.Scheduler.Describe(device, time.Now())
		missing := described.Missing
		if missing.Cause != "" {
			problems = append(problems, fmt.Sprintf("%s: %+v", device, missing))
		}
		wrong := 0
		for _, row := range rows {
			if v.Sums != "" {
				row.Value = int64(v.period / time.Minute)
			}
			id := idOf(device, row.Time) + "/" + row.Series
			got, found := stored[id]
			delete(stored, id)
			named := !row.Time.Before(missing.From) && !row.Time.After(missing.To)
			if named || row.Time.After(to) || !found && row.Time.Before(from) ||
				got == strconv.FormatInt(row.Value, 10) {
				continue
			}
			wrong++
			if wrong == 1 {
				r.Errorf("%s is %q, want %d; missing: %+v", id, got, row.Value, missing)
			}
		}
	}
	for id := range stored {
		r.Fatalf("%s is stored, and the platform has no such reading", id)
	}
	return problems
}

func TestGeneratedPlatformsEndRightOrWithAProblem(t *testing.T) {
	// Seeds that have found a fault run always.
	seeds := []uint64{203}
	for seed := range uint64(*platforms) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inRig(t, byDevice+"devices: [a]", func(r *rig) {
				random := rand.New(rand.NewPCG(seed, 12))
				// Some histories hold a change of New York's clocks.
				time.Sleep(85*day + time.Duration(random.IntN(20*24*3600))*time.Second)
				history := time.Duration(pick(random, 3, 12, 40)) * day
				v, keys, reachable := generateVendor(random, history)
				r.configure(v.settings() + keys + fmt.Sprintf("devices: [a, b]\nconcurrency: 1\nsince: %s", history))
				r.use(v)
				start := ago(history)
				defer func() {
					if r.Failed() {
						v.rows = nil
						r.Logf("from %s: %+v\n%s", start, *v, keys)
						for _, asked := range r.requests()[:v.requests] {
							r.Log(strings.ReplaceAll(asked.URL.RequestURI(), "%3A", ":"))
						}
					}
				}()
				check := func(err error, to time.Time) {
					problems := r.agreesWith(v, start, to)
					if err != nil && len(problems) == 0 || reachable && len(problems) > 0 {
						r.Errorf("error %v; problems %q", err, problems)
					}
					if r.Failed() {
						r.FailNow()
					}
				}
				_, err := r.tryOnce()
				check(err, ago(3*v.period))
				stop := r.serve(poll.Part{})
				pass(time.Duration(random.IntN(30)) * time.Hour)
				stop()
				check(nil, ago(6*v.period))
				if strings.Contains(keys, "window: 5d") && v.longest > 5*day+time.Hour {
					r.Errorf("a request was %s long", v.longest)
				}
			})
		})
	}
}
