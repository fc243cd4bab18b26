package poll_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/source/poll"
)

func asksForHistory(req *http.Request, at time.Time) bool {
	end, _ := time.Parse(time.RFC3339, req.URL.Query().Get("end"))
	return at.Sub(end) > time.Hour
}

func TestSlowHistoryKeepsNoDevicePastMaxLag(t *testing.T) {
	names := []string{"a", "b", "c", "d", "e", "f"}
	inRig(t, byDevice+listOf(names)+"max_lag: 20s\nwindow: 1d", func(r *rig) {
		for _, name := range names {
			r.Publish(series(name, 150, time.Hour, ago(0))...)
		}
		r.SetFault(func(_ http.ResponseWriter, req *http.Request) bool {
			if asksForHistory(req, time.Now()) {
				time.Sleep(50 * time.Second)
			}
			return false
		})
		r.serve(poll.Part{})
		pass(20 * time.Minute)
		last := map[string]time.Time{}
		for _, req := range r.requests() {
			// A device's first query checks its answer with requests for older times.
			if asksForHistory(req.Request, req.at) || req.at.Before(ago(15*time.Minute)) {
				continue
			}
			if before, ok := last[req.URL.Path]; ok && req.at.Sub(before) > 21*time.Second {
				t.Fatalf("%s waited %s", req.URL.Path, req.at.Sub(before))
			}
			last[req.URL.Path] = req.at
		}
		r.mirrors(900)
	})
}

func TestEveryPageKeepsToTheBudget(t *testing.T) {
	const budget = 20
	inRig(t, paged("&page={page}", "limit: 10\nbudget: 20/h"), func(r *rig) {
		r.Platform = sim.New(sim.Config{Limit: 10})
		r.Publish(series("a", 500, time.Minute, ago(time.Hour))...)
		r.once()
		r.mirrors(500)
		for i, asked := budget, r.requests(); i < len(asked); i++ {
			if took := asked[i].at.Sub(asked[i-budget].at); took < time.Hour-time.Second {
				t.Fatalf("%d requests in %s", budget+1, took)
			}
		}
	})
}

func TestHistoryAndARefetchReachADeviceThatIsNeverIdle(t *testing.T) {
	inRig(t, byDevice+"devices: [a]\nsince: 1h\npolicy: fixed\ninterval: 1s", func(r *rig) {
		r.Publish(sim.Row{Device: "a", Time: ago(30 * day)})
		r.SetFault(func(http.ResponseWriter, *http.Request) bool {
			time.Sleep(3*time.Second + time.Microsecond)
			return false
		})
		r.serve(poll.Part{})
		pass(10 * time.Second)
		if err := r.source.Control().Refetch(r.Context(), ago(31*day), ago(29*day)); err != nil {
			t.Fatal(err)
		}
		pass(15 * time.Minute)
		r.mirrors(1)
		r.requests()
		pass(10 * time.Second)
		if len(r.requests()) < 3 {
			t.Error("live queries did not go on")
		}
	})
}
