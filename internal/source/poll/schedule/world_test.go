package schedule_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

const day = 24 * time.Hour

// monday is when every world starts.
var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

type row struct {
	device              string
	measured, available time.Duration
	fetched             time.Duration
	stored              bool
}

type asked struct {
	*schedule.Query
	at time.Duration
}

// world is a platform, a store and a clock around a scheduler. Its times count from monday.
type world struct {
	t       testing.TB
	options schedule.Options
	devices []schedule.Entry
	*schedule.Scheduler

	rows    []*row
	states  map[string][]byte
	source  []byte
	queries []asked
	now     time.Duration
	// skew is how far the node's clock is ahead.
	skew time.Duration
	// fails says whether a query fails, and whether only after its answer.
	fails func(*schedule.Query) (failed, answered bool)
}

// settings reads the keys of a source that concern its schedule.
func settings(t testing.TB, keys string) config.Schedule {
	t.Helper()
	cfg, err := config.Parse(
		"test.yaml",
		[]byte("sources: {s: {url: 'http://platform.test/', time: .t, "+strings.ReplaceAll(keys, "\n", " ")+"}}"),
	)
	if err != nil {
		t.Fatal(err)
	}
	return cfg.Sources[0].Value.Schedule
}

func newWorld(t testing.TB, keys string, devices ...string) *world {
	w := &world{t: t, options: schedule.Options{Settings: settings(t, keys)}, states: map[string][]byte{}}
	for _, name := range devices {
		w.devices = append(w.devices, schedule.Entry{Name: name})
	}
	return w
}

func (w *world) clock() time.Time { return monday.Add(w.now + w.skew) }

// report adds a reading every period from first to last, each shown after delay.
func (w *world) report(device string, first, last, period, delay time.Duration) {
	for t := first; t <= last; t += period {
		w.add(device, t, t+delay)
	}
}

func (w *world) add(device string, measured, available time.Duration) *row {
	w.rows = append(w.rows, &row{device: device, measured: measured, available: available})
	return w.rows[len(w.rows)-1]
}

// restart makes a new scheduler from what was stored.
func (w *world) restart() {
	w.t.Helper()
	var err error
	if w.Scheduler, err = schedule.New(w.options, w.source); err != nil {
		w.t.Fatal(err)
	}
	for _, d := range w.devices {
		if err := w.Add(w.clock(), d, w.states[d.Name]); err != nil {
			w.t.Fatal(err)
		}
	}
}

// runUntil makes the queries that are due until end, and returns them.
func (w *world) runUntil(end time.Duration) []asked {
	w.t.Helper()
	if w.Scheduler == nil {
		w.restart()
	}
	before := len(w.queries)
	for idle := 0; ; idle++ {
		if q := w.Next(w.clock()); q != nil {
			w.serve(q)
			idle = 0
			continue
		}
		wake, waiting := w.Wake()
		if !waiting || wake.Sub(w.clock()) > end-w.now {
			break
		}
		if !wake.After(w.clock()) && idle > 1 {
			w.t.Fatalf("at %s the scheduler wants waking but has no query", w.now)
		}
		w.now += max(0, wake.Sub(w.clock()))
	}
	w.now, w.source = end, w.SourceState()
	return w.queries[before:]
}

// once is a run of poll --once at the given time.
func (w *world) once(at time.Duration) []asked {
	w.t.Helper()
	w.now, w.options.Once = at, true
	w.restart()
	queries := w.runUntil(at)
	if _, waiting := w.Wake(); waiting {
		w.t.Fatal("catching up has not ended")
	}
	return queries
}

func (w *world) serve(q *schedule.Query) {
	w.queries = append(w.queries, asked{q, w.now})
	if len(w.queries) > 200_000 {
		w.t.Fatal("the queries do not end")
	}
	reply := schedule.Reply{Times: map[string][]int64{}}
	from, to := q.From.Sub(monday), q.To.Sub(monday)
	var returned []*row
	for _, r := range w.rows {
		inside := (r.measured >= from || w.options.Bounds == schedule.NoBounds) &&
			(r.measured <= to || w.options.Bounds != schedule.FromAndTo)
		if inside && r.available <= w.now && (q.Devices[0] == "" || slices.Contains(q.Devices, r.device)) {
			returned = append(returned, r)
		}
	}
	if w.options.Bounds == schedule.NoBounds {
		returned = returned[max(0, len(returned)-1):]
	}
	for _, r := range returned {
		reply.Times[r.device] = append(reply.Times[r.device], monday.Add(r.measured).UnixMilli())
	}
	var failed, answered bool
	if w.fails != nil {
		failed, answered = w.fails(q)
	}
	var states []schedule.State
	if !failed || answered {
		states = w.Answer(q, reply)
	}
	if failed {
		w.Fail(q, w.clock().Add(time.Minute))
		return
	}
	w.save(states)
	for _, r := range returned {
		if !r.stored {
			r.stored, r.fetched = true, w.now
		}
	}
	w.Commit(q, w.clock())
}

func (w *world) save(states []schedule.State) {
	for _, state := range states {
		w.states[state.Device] = state.Data
	}
}

// wantAllStored fails unless every reading that is available has been stored.
func (w *world) wantAllStored() {
	w.t.Helper()
	for _, r := range w.rows {
		if !r.stored && r.available <= w.now {
			w.t.Fatalf("at %s, lost the reading of %q at %s, available at %s", w.now, r.device, r.measured, r.available)
		}
	}
}

// liveTimes returns when the live queries of a device were made.
func liveTimes(queries []asked, device string) (times []time.Duration) {
	for _, q := range queries {
		if q.Lane == schedule.Live && slices.Contains(q.Devices, device) {
			times = append(times, q.at)
		}
	}
	return times
}

func longestWait(times []time.Duration) (longest time.Duration) {
	for i := 1; i < len(times); i++ {
		longest = max(longest, times[i]-times[i-1])
	}
	return longest
}

// worstLag is the longest wait of the readings measured from first to last.
func (w *world) worstLag(device string, first, last time.Duration) (worst time.Duration) {
	w.t.Helper()
	for _, r := range w.rows {
		if r.device == device && first <= r.measured && r.measured <= last {
			if !r.stored {
				w.t.Fatalf("the reading at %s was not fetched", r.measured)
			}
			worst = max(worst, r.fetched-r.available)
		}
	}
	return worst
}

func eachPolicy(t *testing.T, test func(t *testing.T, policy string)) {
	for _, policy := range config.Policies {
		t.Run(string(policy), func(t *testing.T) { test(t, "policy: "+string(policy)) })
	}
}
