package schedule_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/source/poll/schedule"
)

func TestAdaptiveLearnsPeriodDriftAndDelay(t *testing.T) {
	const period = 607 * time.Second
	w := newWorld(t, "", "a")
	w.report("a", 0, 3*day, period, 100*time.Second)
	w.runUntil(2 * day)
	queries := w.runUntil(3 * day)
	if readings := int(day / period); len(queries) > readings*5/4 {
		t.Errorf("%d queries for %d readings", len(queries), readings)
	}
	if lag := w.worstLag("a", 2*day, 3*day-period); lag > 30*time.Second {
		t.Errorf("a reading waited %s", lag)
	}
	d, _ := w.Describe("a", w.clock())
	if d.Period != period || d.MaxLag != 2*period || d.Reason == "" || !d.Next.After(w.clock()) {
		t.Errorf("described as %+v", d)
	}
	if delay := w.Delay(); delay < 80*time.Second || delay > 110*time.Second {
		t.Errorf("learned a delay of %s", delay)
	}
}

func TestAdaptiveFollowsAChangeOfPeriod(t *testing.T) {
	for _, change := range [][2]time.Duration{{time.Hour, 10 * time.Minute}, {10 * time.Minute, time.Hour}, {30 * time.Minute, 47 * time.Minute}} {
		before, after := change[0], change[1]
		w := newWorld(t, "", "a")
		w.report("a", 0, 3*day, before, 30*time.Second)
		w.report("a", 3*day+after, 5*day, after, 30*time.Second)
		settled := 3*day + max(before, 4*after) + after/2
		w.runUntil(settled)
		if d, _ := w.Describe("a", w.clock()); d.Period != after {
			t.Errorf("%v: the period is %s", change, d.Period)
		}
		queries := w.runUntil(settled + 20*after)
		if lag := w.worstLag("a", settled, w.now); lag > after/8 || len(queries) > 40 {
			t.Errorf("%v: %d queries for 20 readings, and one waited %s", change, len(queries), lag)
		}
	}
}

func TestAdaptiveSpeedsUpAtOnceInAnAlarm(t *testing.T) {
	w := newWorld(t, "", "a")
	w.report("a", 0, 3*day, time.Hour, 10*time.Second)
	w.report("a", 3*day+55*time.Minute, 3*day+2*time.Hour, 2*time.Minute, 10*time.Second)
	w.runUntil(3*day + 3*time.Hour)
	if lag := w.worstLag("a", 3*day+61*time.Minute, 4*day); lag > time.Minute {
		t.Errorf("after the reply that showed the burst, a reading waited %s", lag)
	}
}

func TestExtraReadingsMoveNeitherPeriodNorPhase(t *testing.T) {
	w := newWorld(t, "", "a")
	random := rand.New(rand.NewPCG(1, 2))
	for hour := time.Duration(0); hour < 6*day; hour += time.Hour {
		w.add("a", hour, hour+time.Minute)
		// Half of each day is stormy, so most intervals are cut short.
		if hour%day >= 12*time.Hour {
			extra := hour + time.Duration(5+random.IntN(50))*time.Minute
			w.add("a", extra, extra+time.Minute)
		}
	}
	w.runUntil(6*day - 30*time.Minute)
	if d, _ := w.Describe("a", w.clock()); d.Period != time.Hour {
		t.Errorf("the period is %s", d.Period)
	}
	for hour := 5 * day; hour < 6*day; hour += time.Hour {
		if lag := w.worstLag("a", hour, hour+time.Second); lag > 3*time.Minute {
			t.Errorf("the reading of %s waited %s", hour, lag)
		}
	}
}

func TestThePeriodIsFoundThoughMostReadingsAreLost(t *testing.T) {
	const period = 5 * time.Minute
	w := newWorld(t, "", "a")
	var at time.Duration
	for i := range 200 {
		at += time.Duration([]int{3, 2, 3, 5, 3, 4, 7}[i%7]) * period
		w.add("a", at, at+time.Minute)
	}
	w.runUntil(at)
	if d, _ := w.Describe("a", w.clock()); d.Period != period {
		t.Errorf("the period is %s", d.Period)
	}
}

func TestAdaptiveFollowsAChangeOfDelay(t *testing.T) {
	for _, change := range [][2]time.Duration{{20 * time.Minute, 30 * time.Second}, {30 * time.Second, 20 * time.Minute}} {
		w := newWorld(t, "", "a")
		w.report("a", 0, 10*day, time.Hour, change[0])
		w.report("a", 10*day+time.Hour, 16*day, time.Hour, change[1])
		w.runUntil(15 * day)
		queries := w.runUntil(16*day + 30*time.Minute)
		if lag := w.worstLag("a", 15*day, 16*day); lag > 5*time.Minute || len(queries) > 60 {
			t.Errorf("%v: %d queries for 24 readings, and one waited %s", change, len(queries), lag)
		}
	}
}

func TestAdaptiveWaitsForBatches(t *testing.T) {
	const period, upload = 10 * time.Minute, 2 * time.Hour
	w := newWorld(t, "max_lag: 6h", "a")
	for t := period; t <= 6*day; t += period {
		w.add("a", t, (t+upload-period).Truncate(upload)+time.Minute)
	}
	w.runUntil(5*day + 30*time.Minute)
	queries := w.runUntil(6*day + 30*time.Minute)
	if lag := w.worstLag("a", 5*day+period, 6*day); lag > 2*time.Minute || len(queries) > 48 {
		t.Errorf("%d queries for 12 uploads, and one waited %s", len(queries), lag)
	}
	if d, _ := w.Describe("a", w.clock()); d.Period != period || d.Cadence != upload {
		t.Errorf("described as %+v", d)
	}
}

func TestAdaptiveKeepsToBatchesUntilTheyStop(t *testing.T) {
	const period, upload = 10 * time.Minute, 2 * time.Hour
	w := newWorld(t, "max_lag: 6h", "a")
	for t := period; t <= 10*day; t += period {
		w.add("a", t, (t+upload-period).Truncate(upload)+time.Minute)
	}
	w.report("a", 10*day+period, 12*day, period, time.Minute)
	for at := 2 * day; at < 10*day; at += upload {
		w.runUntil(at)
		if d, _ := w.Describe("a", w.clock()); d.Cadence != upload {
			t.Fatalf("after %s, the cadence is %s", at, d.Cadence)
		}
	}
	w.runUntil(12*day + time.Hour)
	if lag := w.worstLag("a", 11*day, 12*day); lag > period {
		t.Errorf("a day after the last batch, a reading waited %s", lag)
	}
}

func TestAdaptiveLearnsQuietHours(t *testing.T) {
	w := newWorld(t, "max_lag: 12h", "a")
	for midnight := time.Duration(0); midnight < 15*day; midnight += day {
		w.report("a", midnight+8*time.Hour+10*time.Minute, midnight+18*time.Hour, 10*time.Minute, 20*time.Second)
	}
	w.runUntil(20 * time.Hour)
	firstNight := w.runUntil(day + 7*time.Hour)
	w.runUntil(13*day + 20*time.Hour)
	night := w.runUntil(14*day + 7*time.Hour)
	w.runUntil(15 * day)
	if lag := w.worstLag("a", 14*day, 15*day); 2*len(night) > len(firstNight) || lag > 2*time.Minute {
		t.Errorf(
			"%d queries in the first night and %d in a late one; a reading of the next day waited %s", len(firstNight),
			len(night), lag,
		)
	}
}

func TestASilentDeviceIsAskedLessAndLessOnItsOldPhase(t *testing.T) {
	w := newWorld(t, "max_lag: 12h", "a")
	w.report("a", 0, 3*day, time.Hour, 30*time.Second)
	w.runUntil(3*day + 5*time.Hour)
	early, _, late := len(w.runUntil(4*day)), w.runUntil(20*day), liveTimes(w.runUntil(21*day), "a")
	if len(late)*2 > early {
		t.Errorf("%d queries on the first day and %d on a late one", early, len(late))
	}
	for _, at := range late {
		if at%time.Hour > 5*time.Minute {
			t.Errorf("asked at %s, off the old phase", at)
		}
	}
}

func TestAdaptiveLooksSoonerAtGapsThatTendToFill(t *testing.T) {
	w := newWorld(t, "", "a")
	w.report("a", 0, 20*day, time.Hour, time.Minute)
	for i := 5; i < len(w.rows); i += 10 {
		w.rows[i].available += 20*time.Hour + 30*time.Minute
	}
	w.runUntil(22 * day)
	if lag := w.worstLag("a", 10*day, 19*day); lag > 3*time.Hour {
		t.Errorf("a late reading waited %s", lag)
	}
}

func TestOddTimesNeitherFloodNorStopTheQueries(t *testing.T) {
	w := newWorld(t, "", "grouped", "reset")
	w.options.Bounds = schedule.FromOnly
	if err := w.options.Settings.Since.Set("1970-01-01T00:00:00Z"); err != nil {
		t.Fatal(err)
	}
	for channel := range 6 {
		w.report("grouped", -day+time.Duration(channel)*20*time.Millisecond, day+time.Second, time.Hour, time.Minute)
	}
	w.add("reset", time.Unix(1, 0).Sub(monday), -time.Hour)
	w.add("reset", -time.Hour, -time.Hour)
	w.report("reset", 10*time.Hour, day, time.Hour, 0)
	if queries := liveTimes(w.runUntil(day+2*time.Hour), "grouped"); len(queries) > 100 {
		t.Errorf("%d queries for a day of hourly measurements", len(queries))
	}
	if lag := w.worstLag("reset", 0, day); lag > 2*time.Hour {
		t.Errorf("after a row dated 1970, a reading waited %s", lag)
	}
}

func TestMaxLagIsAHardCeiling(t *testing.T) {
	for keys, want := range map[string]time.Duration{
		"":                           time.Hour,
		"max_lag: 7m":                7 * time.Minute,
		"max_lag: 1.5P":              45 * time.Minute,
		"policy: slots, max_lag: 5m": 5 * time.Minute,
		"policy: fixed, interval: 1d, max_lag: 90m":                         90 * time.Minute,
		"max_lag: {default: 1d, high: 11m}, priorities: [{priority: high}]": 11 * time.Minute,
	} {
		w := newWorld(t, keys, "a")
		w.report("a", -day, day, 30*time.Minute, time.Minute)
		if got := longestWait(liveTimes(w.runUntil(5*day), "a")); got != want {
			t.Errorf("%q: the longest wait was %s, want %s", keys, got, want)
		}
	}
}
