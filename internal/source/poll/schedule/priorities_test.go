package schedule_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

func TestAHigherPriorityBuysFreshnessWithRequests(t *testing.T) {
	eachPolicy(t, func(t *testing.T, policy string) {
		w := newWorld(t, policy+", priorities: [{devices: 'dam-*', priority: critical}]", "dam-1", "well-1")
		for i := range 100 {
			for _, d := range w.devices {
				measured := time.Duration(i) * time.Hour
				w.add(d.Name, measured, measured+time.Duration(i*37%100+20)*2*time.Second)
			}
		}
		w.runUntil(102 * time.Hour)
		lag := map[string]time.Duration{}
		for _, r := range w.rows {
			lag[r.device] += r.fetched - r.available
		}
		dam, well := len(liveTimes(w.queries, "dam-1")), len(liveTimes(w.queries, "well-1"))
		if dam <= well || lag["dam-1"] >= lag["well-1"]*2/3 {
			t.Errorf("critical: %d queries, lag %s; normal: %d, %s", dam, lag["dam-1"], well, lag["well-1"])
		}
	})
}

func TestRulesChooseByDeviceColumnAndTime(t *testing.T) {
	w := newWorld(t, `priorities: [
		{where: {Risk: [a, b*]}, season: nov 15 - mar 3, priority: critical, timezone: UTC},
		{devices: [dam-?], days: mon-tue, hours: 22:00-06:00, timezone: Asia/Shanghai, priority: high}]`)
	w.devices = []schedule.Entry{
		{Name: "dam-1"}, {Name: "dam-10"},
		{Name: "slope", Columns: map[string]string{"risk": "B2", "Priority": " Low"}},
	}
	for _, step := range []struct {
		at   time.Duration
		want string
	}{
		{0, "normal normal critical"},
		{14*time.Hour - time.Second, "normal normal critical"},
		{14 * time.Hour, "high normal critical"},
		{22 * time.Hour, "normal normal critical"},
		{2 * day, "normal normal low"},
		{2*day + 15*time.Hour, "normal normal low"},
	} {
		w.runUntil(step.at)
		var got []string
		for _, device := range w.devices {
			d, _ := w.Describe(device.Name, w.clock())
			got = append(got, string(d.Priority))
		}
		if strings.Join(got, " ") != step.want {
			t.Errorf("at %s: %v, want %s", step.at, got, step.want)
		}
	}
}

func TestAnOverrideTakesEffectAtOnceAndEnds(t *testing.T) {
	w := newWorld(t, "policy: fixed", "a")
	w.runUntil(10 * time.Minute)
	w.SetOverrides(
		w.clock(),
		[]schedule.Override{{Devices: "*", Priority: config.PriorityCritical, Until: monday.Add(50 * time.Minute)}},
	)
	if got, want := liveTimes(w.runUntil(2*time.Hour), "a"), minutes(15, 30, 45, 60, 120); !slices.Equal(got, want) {
		t.Errorf("asked at %v, want %v", got, want)
	}
}

func TestPollNowAndRefetch(t *testing.T) {
	w := newWorld(t, "policy: fixed", "a", "b")
	w.runUntil(10 * time.Minute)
	w.PollNow(w.clock(), w.Matching("a"))
	if got := w.runUntil(20 * time.Minute); len(got) != 1 || got[0].Devices[0] != "a" || got[0].at != 10*time.Minute {
		t.Errorf("poll now gave %v", got)
	}
	w.add("b", -100*day, 0)
	states, busy := w.Refetch(w.clock(), w.Matching("b"), monday.Add(-101*day), monday.Add(-99*day))
	w.save(states)
	w.restart()
	if got := w.runUntil(30 * time.Minute); len(got) != 1 || len(busy) != 0 {
		t.Errorf("refetch gave %v, busy %v", got, busy)
	}
	w.wantAllStored()
}

func TestABindingBudgetIsKeptAndStarvesNobody(t *testing.T) {
	w := newWorld(
		t,
		"policy: fixed, interval: 1m, since: 3d, budget: 60/h, priorities: [{devices: d000, priority: high}, {devices: d001, priority: low}]",
		names(10)...)
	w.add("d005", -60*time.Hour, 0)
	for w.now < day {
		w.runUntil(w.now + 4*time.Hour)
		w.restart()
	}
	for i, q := range w.queries[60:] {
		if q.at-w.queries[i].at < time.Hour {
			t.Fatalf("61 requests within an hour at %s", q.at)
		}
	}
	if len(w.queries) < 24*55 {
		t.Errorf("used only %d requests of the budget", len(w.queries))
	}
	high, low, normal := len(
		liveTimes(w.queries, "d000"),
	), len(
		liveTimes(w.queries, "d001"),
	), len(
		liveTimes(w.queries, "d002"),
	)
	if high < 2*normal || normal < 2*low || low < 6 {
		t.Errorf("queries at high, normal and low priority: %d, %d, %d", high, normal, low)
	}
	w.wantAllStored()
}

func TestShortfallSaysWhatBudgetWouldMeetMaxLag(t *testing.T) {
	for keys, want := range map[string]string{
		"":                           "",
		"budget: 53/h":               "",
		"budget: 40/h":               "raise it to 53/h",
		"budget: 100/h, max_lag: 6m": "raise it to 1053/h",
		"budget: 100/h, max_lag: {high: 6m}, priorities: [{priority: high, days: sun, timezone: UTC}]": "raise it to 1053/h",
	} {
		w := newWorld(t, keys, names(100)...)
		w.restart()
		if got := w.Shortfall(); !strings.Contains(got, want) || (want == "") != (got == "") {
			t.Errorf("%q: %q, want %q", keys, got, want)
		}
	}
}
