package schedule_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/source/poll/schedule"
)

func minutes(counts ...int) (times []time.Duration) {
	for _, n := range counts {
		times = append(times, time.Duration(n)*time.Minute)
	}
	return times
}

func TestSlotsAsksAtTheSpecifiedAges(t *testing.T) {
	for keys, want := range map[string][]time.Duration{
		"policy: slots": minutes(0, 36, 48, 60, 72, 84, 96, 108, 136, 148),
		"policy: slots, T: 90m, x: 30m, m: 25m, n: 0.1P": minutes(0, 30, 55, 80, 90, 96, 102, 130),
	} {
		w := newWorld(t, keys, "a")
		w.add("a", 0, 0)
		w.add("a", 100*time.Minute, 101*time.Minute)
		if got := liveTimes(w.runUntil(150*time.Minute), "a"); !slices.Equal(got, want) {
			t.Errorf("%s: asked at %v, want %v", keys, got, want)
		}
	}
}

func TestSlotsAsksOnceASlotThroughALongOutageAndRestarts(t *testing.T) {
	w := newWorld(t, "policy: slots", "a")
	w.devices[0].Period = 10 * time.Minute
	w.add("a", 0, 0)
	for w.now < 10*time.Hour {
		w.runUntil(w.now + 50*time.Second)
		w.restart()
	}
	times := liveTimes(w.queries, "a")
	for i, at := range times[1:] {
		if want := time.Duration(6+2*i) * time.Minute; at != want {
			t.Fatalf("query %d was at %s, want %s", i+1, at, want)
		}
	}
	if len(times) != 299 {
		t.Errorf("made %d queries, want 299", len(times))
	}
}

func TestFixedKeepsItsIntervalAcrossTimeDown(t *testing.T) {
	w := newWorld(t, "policy: fixed, interval: 10m", "a")
	w.runUntil(25 * time.Minute)
	w.now = 55 * time.Minute
	w.restart()
	w.runUntil(70 * time.Minute)
	if got, want := liveTimes(w.queries, "a"), minutes(0, 10, 20, 55, 60, 70); !slices.Equal(got, want) {
		t.Errorf("asked at %v, want %v", got, want)
	}
}

func names(n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprintf("d%03d", i))
	}
	return all
}

func TestTheStartIsSpread(t *testing.T) {
	for keys, over := range map[string]time.Duration{"": 2 * time.Second, "spread: 10m": 10 * time.Minute} {
		w := newWorld(t, keys, names(100)...)
		w.runUntil(over)
		var tenths [10]int
		for _, name := range names(100) {
			tenths[liveTimes(w.queries, name)[0]*10/over]++
		}
		if slices.Max(tenths[:]) > 12 {
			t.Errorf("%q: first queries by tenth of %s: %v", keys, over, tenths)
		}
	}
}

func TestLiveGoesBeforeHistory(t *testing.T) {
	w := newWorld(t, "since: 30d, window: 27h30m", names(5)...)
	queries := w.once(0)
	// The margins of a request take three and a half periods of its window.
	if len(queries) != 5*30 {
		t.Errorf("made %d queries, want one a device and day", len(queries))
	}
	for i, q := range queries {
		if (q.Lane == schedule.Live) != (i < 5) {
			t.Fatalf("query %d is %s", i, q.Lane)
		}
	}
}

func TestSeveralDevicesShareARequest(t *testing.T) {
	eachPolicy(t, func(t *testing.T, policy string) {
		requests := func(batch int) int {
			w := newWorld(t, policy, names(20)...)
			w.options.Batch = batch
			for _, d := range w.devices {
				w.report(d.Name, -3*day, day, time.Hour, time.Minute)
			}
			for _, q := range w.runUntil(day + time.Hour + time.Minute) {
				if len(q.Devices) > batch {
					t.Fatalf("a request names %d devices", len(q.Devices))
				}
			}
			w.wantAllStored()
			return len(w.queries)
		}
		if alone, together := requests(1), requests(10); together*6 > alone {
			t.Errorf("%d requests in tens against %d singly", together, alone)
		}
	})
}

func TestDevicesComeAndGoWhileItRuns(t *testing.T) {
	w := newWorld(t, "policy: fixed", "a")
	w.runUntil(90 * time.Minute)
	if err := w.Add(w.clock(), schedule.Entry{Name: "b"}, nil); err != nil {
		t.Fatal(err)
	}
	inFlight := w.Next(w.clock())
	w.Remove("b")
	if states := w.Answer(inFlight, schedule.Reply{}); len(states) != 0 {
		t.Errorf("a removed device has the state %v", states)
	}
	w.Commit(inFlight, w.clock())
	w.Remove("a")
	if queries := w.runUntil(day); len(queries) != 0 {
		t.Errorf("asked for %v after its removal", queries[0].Devices)
	}
}

func TestARestartChangesNoQuery(t *testing.T) {
	run := func(restarts bool) []time.Duration {
		w := newWorld(t, "", "a")
		w.report("a", -day, day, 607*time.Second, 40*time.Second)
		w.report("a", day+5*time.Hour, 2*day, 607*time.Second, 70*time.Second)
		for w.now < 2*day {
			w.runUntil(w.now + 97*time.Minute)
			if restarts {
				w.restart()
			}
		}
		return liveTimes(w.queries, "a")
	}
	if steady, restarted := run(false), run(true); !slices.Equal(steady, restarted) {
		t.Errorf("without restarts: %v\nwith: %v", steady, restarted)
	}
}

// The file must never change: what a release has stored, later ones must read.
func TestTheFirstStoredFormatStillOpens(t *testing.T) {
	w := newWorld(t, "", "a")
	var err error
	if w.states["a"], err = os.ReadFile("testdata/device.v1"); err != nil {
		t.Fatal(err)
	}
	if w.source, err = os.ReadFile("testdata/source.v1"); err != nil {
		t.Fatal(err)
	}
	w.now = 2 * day
	w.restart()
	if d, _ := w.Describe(
		"a", w.clock(),
	); d.Period != time.Hour || !d.Newest.Equal(monday.Add(47*time.Hour)) || d.Gaps != 2 ||
		w.Delay() == 0 {
		t.Errorf("described as %+v, with a delay of %s", d, w.Delay())
	}
}

func TestDamagedStateIsRefused(t *testing.T) {
	w := newWorld(t, "", "a")
	w.report("a", -day, day, time.Hour, 0)
	w.runUntil(2 * day)
	state := w.states["a"]
	if len(state) > 700 {
		t.Errorf("the state takes %d bytes", len(state))
	}
	w.Remove("a")
	for length := 1; length < len(state); length++ {
		if w.Add(w.clock(), w.devices[0], state[:length]) == nil {
			t.Fatalf("accepted the first %d of %d bytes", length, len(state))
		}
	}
	if w.Add(w.clock(), w.devices[0], append([]byte{255}, state[1:]...)) == nil {
		t.Error("accepted a later format")
	}
}
