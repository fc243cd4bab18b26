package schedule_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/source/poll/schedule"
)

func TestOneRequestForAllKeepsUpWithEachDevice(t *testing.T) {
	w := newWorld(t, "", "")
	w.report("prompt", -3*day, 3*day, time.Hour, time.Minute)
	w.report("other phase", -3*day+25*time.Minute, 3*day, time.Hour, time.Minute)
	w.report("slow", -3*day, 3*day, time.Hour, 5*time.Hour)
	w.report("dead", -6*day, -5*day, time.Hour, 0)
	w.report("back", -3*day, 0, time.Hour, 0)
	w.report("back", 2*day, 3*day, time.Hour, 0)
	for t := time.Hour; t < 2*day; t += time.Hour {
		w.add("back", t, 2*day)
	}
	for _, q := range w.runUntil(6 * time.Hour)[2:] {
		if q.Lane == schedule.Live && q.To.Sub(q.From) > day {
			t.Fatalf("at %s a dead device held the window open for %s", q.at, q.To.Sub(q.From))
		}
	}
	w.runUntil(3*day + 6*time.Hour)
	for _, device := range []string{"prompt", "other phase", "slow", "back"} {
		if lag := w.worstLag(device, 0, 3*day); lag > 15*time.Minute {
			t.Errorf("%s: a reading waited %s", device, lag)
		}
	}
}

func TestNamesThatComeOnceAreForgotten(t *testing.T) {
	w := newWorld(t, "lookback: 1d", "")
	for i := range 500 {
		w.add(fmt.Sprint("event-", i), time.Duration(i)*time.Hour, time.Duration(i)*time.Hour+time.Minute)
	}
	w.runUntil(501 * time.Hour)
	w.wantAllStored()
	if size := len(w.states[""]); size > 3000 {
		t.Errorf("the state has grown to %d bytes", size)
	}
}
