package simulate_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/source/poll/simulate"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/internal/testkit/traces"
)

// recorder carries HTTP requests to a platform in memory, and notes each.
type recorder struct {
	platform http.Handler
	mu       sync.Mutex
	queries  []string
}

func describe(device string, at time.Time, from, to string) string {
	return fmt.Sprint(at.UnixMilli(), " ", device, " ", from, " ", to)
}

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	query := request.URL.Query()
	r.queries = append(
		r.queries, describe(path.Base(path.Dir(request.URL.Path)), time.Now(), query.Get("start"), query.Get("end")),
	)
	response := httptest.NewRecorder()
	r.platform.ServeHTTP(response, request)
	return response.Result(), nil
}

// The runner is the one that serve uses, with its HTTP client and a real store.
func TestServeMakesTheQueriesThatSimulatePredicts(t *testing.T) {
	const length = 20 * time.Hour
	character := traces.Character{
		Period: 20 * time.Minute,
		Delay:  40 * time.Second,
		Drift:  0.01,
		Loss:   0.1,
		Late:   0.05,
		Bursts: 0.01,
	}
	trace := character.Generate(3, 1, length)
	for _, policy := range config.Policies {
		t.Run(string(policy), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cfg, err := config.Parse("syncline.yaml", fmt.Appendf(nil, `
sources:
  river:
    url: http://platform.test/devices/{device}/readings?start={from}&end={to}
    devices: [device-1]
    records: .data[]
    time: .ts
    time_format: rfc3339_ms
    period: 20m
    lookback: 12h
    policy: %s`, policy))
				if err != nil {
					t.Fatal(err)
				}
				source, err := poll.NewSource(cfg, "river", storetest.Open(t), slog.New(slog.DiscardHandler))
				if err != nil {
					t.Fatal(err)
				}

				var start time.Time
				var predicted []string
				_, err = simulate.Run(
					t.Context(),
					trace,
					simulate.Options{
						Options: source.ScheduleOptions(),
						OnQuery: func(at time.Time, q *schedule.Query) error {
							const layout = "2006-01-02T15:04:05.000Z"
							if start.IsZero() {
								start = at
							}
							if at.Sub(start) < length {
								from, to := q.Requested()
								predicted = append(
									predicted, describe(q.Devices[0], at, from.Format(layout), to.Format(layout)),
								)
							}
							return nil
						},
					},
				)
				if err != nil {
					t.Fatal(err)
				}

				platform := sim.New(sim.Config{})
				for _, r := range trace["device-1"] {
					platform.Publish(
						sim.Row{
							Device:    "device-1",
							Time:      time.UnixMilli(r.Measured),
							Available: time.UnixMilli(r.Available),
						},
					)
				}
				network := &recorder{platform: platform}
				time.Sleep(time.Until(start))
				ctx, stop := context.WithTimeout(t.Context(), length-time.Microsecond)
				defer stop()
				if err := source.NewRunner(poll.Options{Transport: network}).Run(ctx); ctx.Err() == nil {
					t.Fatal(err)
				}
				// The others check the first answers, and each that is the largest yet.
				made := slices.DeleteFunc(
					slices.Clone(network.queries), func(q string) bool { return !slices.Contains(predicted, q) },
				)
				made = slices.Compact(made)
				if len(predicted) < 50 || !slices.Equal(predicted, made) {
					t.Errorf(
						"of %d predicted queries (-) and those made (+):\n%s", len(predicted),
						cmp.Diff(predicted, made),
					)
				}
				if checks := len(network.queries) - len(predicted); checks > 30 {
					t.Errorf(
						"%d requests beside the %d predicted:\n%s", checks, len(predicted),
						cmp.Diff(predicted, network.queries),
					)
				}
			})
		})
	}
}
