package poll_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
)

const (
	day = 24 * time.Hour
	// byDevice is the start of a source that asks the simulated platform for one device at a time.
	byDevice = `
url: http://platform.test/devices/{device}/readings?start={from}&end={to}
records: .data[]
time: .ts
`
)

// A rig is a source called river, a real store and a platform, on a virtual clock.
type rig struct {
	*testing.T
	*sim.Platform
	store  *store.Store
	source *poll.Source

	mu    sync.Mutex
	asked []request
	log   strings.Builder
}

type request struct {
	*http.Request
	at time.Time
}

// inRig runs a test that starts at noon, with a platform that the test may replace.
func inRig(t *testing.T, settings string, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(12 * time.Hour)
		r := &rig{T: t, Platform: sim.New(sim.Config{}), store: storetest.Open(t)}
		r.configure(settings)
		test(r)
	})
}

func (r *rig) configure(settings string) {
	r.Helper()
	r.source = r.sourceOf("sources:\n  river:"+strings.ReplaceAll("\n"+settings, "\n", "\n    "), "river")
}

func (r *rig) sourceOf(text, name string) *poll.Source {
	r.Helper()
	cfg, err := config.Parse("syncline.yaml", []byte(text))
	if err != nil {
		r.Fatal(err)
	}
	source, err := poll.NewSource(cfg, name, r.store, slog.New(slog.NewTextHandler(&r.log, nil)))
	if err != nil {
		r.Fatal(err)
	}
	return source
}

// RoundTrip stands in for the network.
func (r *rig) RoundTrip(req *http.Request) (*http.Response, error) {
	r.mu.Lock()
	r.asked = append(r.asked, request{req, time.Now()})
	r.mu.Unlock()
	recorder := httptest.NewRecorder()
	r.ServeHTTP(recorder, req.Clone(req.Context()))
	return recorder.Result(), req.Context().Err()
}

// requests returns those made since the last call.
func (r *rig) requests() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	asked := r.asked
	r.asked = nil
	return asked
}

// answer makes the platform give one body to every request.
func (r *rig) answer(contentType, body string) {
	r.SetFault(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, body)
		return true
	})
}

func (r *rig) tryOnce() (poll.Report, error) {
	runner := r.source.NewRunner(poll.Options{Once: true, Transport: r})
	err := runner.Run(r.Context())
	return runner.Report(), err
}

func (r *rig) once() poll.Report {
	r.Helper()
	report, err := r.tryOnce()
	if err != nil {
		r.Fatal(err)
	}
	return report
}

func (r *rig) onceFails(want string) {
	r.Helper()
	if _, err := r.tryOnce(); err == nil || !strings.Contains(err.Error(), want) {
		r.Fatalf("got error %v, want one with %q", err, want)
	}
}

// serve polls in the background until stop is called or the test ends.
func (r *rig) serve(part poll.Part) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- r.source.NewRunner(poll.Options{Transport: r, Part: part}).Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if !errors.Is(<-ended, context.Canceled) {
			r.Error("the runner ended by itself")
		}
	})
	r.Cleanup(stop)
	return stop
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// stored returns the values of the live records, by id.
func (r *rig) stored() map[string]string {
	r.Helper()
	values := map[string]string{}
	err := r.store.View(r.Context(), r.source.Collection, func(snap *store.Snapshot) error {
		for entry, err := range snap.Scan(store.Range{}) {
			var data struct{ Values json.RawMessage }
			if err == nil && entry.Live() {
				err = json.Unmarshal(entry.Data(), &data)
				values[entry.ID] = string(data.Values)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		r.Fatal(err)
	}
	return values
}

// mirrors checks that the store holds exactly the platform's rows, each once.
func (r *rig) mirrors(atLeast int) {
	r.Helper()
	var got, want []string
	for _, device := range r.Devices() {
		for _, row := range r.Rows(device, time.Time{}, time.Time{}) {
			want = append(want, string(row.AppendJSON(nil)))
		}
	}
	for _, values := range r.stored() {
		got = append(got, values)
	}
	slices.Sort(got)
	slices.Sort(want)
	if len(want) < atLeast {
		r.Fatalf("the platform has %d rows, and the test needs %d", len(want), atLeast)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.Fatalf("%d rows on the platform, %d stored:\n%.2000s", len(want), len(got), diff)
	}
}

func (r *rig) status() poll.Status {
	r.Helper()
	survey, err := r.source.Survey(r.Context())
	if err != nil {
		r.Fatal(err)
	}
	return survey.Status
}

func ago(d time.Duration) time.Time { return time.Now().Add(-d) }

func idOf(device string, t time.Time) string { return string(reading.AppendInstant(nil, device, t)) }

// series returns n rows of a device, a period apart, the last at end.
func series(device string, n int, period time.Duration, end time.Time) []sim.Row {
	rows := make([]sim.Row, n)
	for i := range rows {
		rows[i] = sim.Row{
			Device: device,
			Time:   end.Add(-time.Duration(n-1-i) * period),
			Fields: fmt.Sprintf(`"v":%d`, i),
		}
	}
	return rows
}

func listOf(names []string) string { return "devices: [" + strings.Join(names, ", ") + "]\n" }
