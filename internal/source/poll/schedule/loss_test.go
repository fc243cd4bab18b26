package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

func TestEachDeviceResumesAtItsOwnCursor(t *testing.T) {
	for _, devices := range [][]string{{"a", "b"}, {""}} {
		w := newWorld(t, "since: 2026-03-02, overlap: 1m", devices...)
		w.report("a", 0, 12*time.Hour, time.Hour, 0)
		w.report("b", 0, 9*time.Hour, time.Hour, 0)
		w.once(12 * time.Hour)
		w.add("b", 10*time.Hour, 13*time.Hour)
		queries := w.once(13 * time.Hour)
		w.wantAllStored()
		for _, q := range queries {
			if q.From.Before(monday.Add(8 * time.Hour)) {
				t.Errorf("devices %q: asked again from %s", devices, q.From)
			}
		}
	}
}

func TestMondaysReadingsThatAppearOnWednesdayAreFetched(t *testing.T) {
	const wednesday = 2*day + 9*time.Hour
	prepare := func(t *testing.T, policy, device string) *world {
		w := newWorld(t, policy, device)
		w.report("other", -2*day, 4*day, time.Hour, 0)
		w.report("a", -2*day, -time.Hour, time.Hour, 0)
		w.report("a", day, 4*day, time.Hour, 0)
		for t := time.Duration(0); t < day; t += time.Hour {
			w.add("a", t, wednesday)
		}
		return w
	}
	eachPolicy(t, func(t *testing.T, policy string) {
		for _, device := range []string{"a", ""} {
			w := prepare(t, policy, device)
			w.runUntil(wednesday + day + 2*time.Hour)
			w.worstLag("a", 0, day)

			w = prepare(t, policy, device)
			w.once(wednesday - time.Minute)
			w.once(wednesday)
			w.worstLag("a", 0, day)
		}
	})
}

func TestASecondRowAtTheCursorIsFetchedByTheNextQuery(t *testing.T) {
	eachPolicy(t, func(t *testing.T, policy string) {
		w := newWorld(t, policy, "a")
		w.report("a", -day, 10*time.Hour, time.Hour, 0)
		w.once(10*time.Hour + time.Minute)
		w.add("a", 10*time.Hour, 10*time.Hour+2*time.Minute)
		w.once(10*time.Hour + 3*time.Minute)
		w.wantAllStored()
	})
}

func TestASingleRunReadsTheLatestReadingsAgainAndNoMore(t *testing.T) {
	w := newWorld(t, "since: 5d", "a")
	w.report("a", -5*day, 0, time.Hour, 0)
	w.once(0)
	if queries := w.once(time.Minute); len(queries) != 1 || !queries[0].From.Equal(monday.Add(-day)) {
		t.Errorf("%d queries, the first from %s", len(queries), queries[0].From)
	}
}

func TestALateRowThatLeftNoGapIsFetched(t *testing.T) {
	eachPolicy(t, func(t *testing.T, policy string) {
		w := newWorld(t, policy, "a")
		w.report("a", 0, 11*day, time.Hour, 0)
		w.add("a", 90*time.Minute, 7*day)
		w.runUntil(11*day + 2*time.Hour)
		w.wantAllStored()
	})
}

func TestARowDatedNextMonthDoesNotStopTomorrows(t *testing.T) {
	eachPolicy(t, func(t *testing.T, policy string) {
		w := newWorld(t, policy, "a")
		w.options.Bounds = schedule.FromOnly
		w.report("a", 0, 2*day, time.Hour, time.Minute)
		w.add("a", 30*day, 5*time.Hour)
		w.runUntil(2*day + 2*time.Hour)
		if lag := w.worstLag("a", 0, 2*day); lag > time.Hour {
			t.Errorf("a reading waited %s", lag)
		}
	})
}

func TestAClockThatJumpsLosesNothing(t *testing.T) {
	const year = 365 * day
	for name, skew := range map[string]time.Duration{
		"1970": time.Unix(0, 0).Sub(monday), "a year back": -year, "hours back": -5 * time.Hour, "hours ahead": 5 * time.Hour, "years ahead": 10 * year,
	} {
		for _, from := range []time.Duration{0, day} {
			t.Run(fmt.Sprint(name, " from ", from), func(t *testing.T) {
				eachPolicy(t, func(t *testing.T, policy string) {
					for _, reboots := range []bool{false, true} {
						w := newWorld(t, policy+", budget: 1000/h", "a")
						w.report("a", -3*day, 3*day, time.Hour, time.Minute)
						w.add("a", from+30*time.Minute, from+3*time.Hour)
						if from > 0 {
							w.runUntil(from)
						}
						for _, w.skew = range []time.Duration{skew, 0} {
							if reboots {
								w.restart()
							}
							w.runUntil(w.now + 6*time.Hour)
						}
						w.runUntil(3*day + 2*time.Hour)
						w.wantAllStored()
						if lag := w.worstLag("a", from+8*time.Hour, 3*day); lag > time.Hour {
							t.Errorf("with the clock right again, a reading waited %s", lag)
						}
						if len(w.queries) > 700 {
							t.Errorf("made %d queries", len(w.queries))
						}
					}
				})
			})
		}
	}
}

func TestAnOutageLongerThanLookbackIsFetchedWhenItIsUploaded(t *testing.T) {
	for _, keys := range []string{"lookback: 1d", "lookback: 1d, window: 12h"} {
		w := newWorld(t, keys, "a")
		w.report("a", 0, day, time.Hour, 0)
		w.report("a", 6*day, 8*day, time.Hour, 0)
		for t := day + time.Hour; t < 6*day; t += time.Hour {
			w.add("a", t, 6*day+(6*day-t)/10) // The newest come first.
		}
		w.runUntil(8*day + time.Hour)
		w.wantAllStored()
	}
}

func TestOldReadingsContinueAtTheCursor(t *testing.T) {
	for _, keys := range []string{"since: 1y", "since: 1y, window: 5d"} {
		w := newWorld(t, keys, "a")
		w.report("a", -300*day, -299*day, time.Hour, 0)
		w.once(0)
		w.report("a", -299*day+time.Hour, -280*day, time.Hour, 0)
		w.once(time.Minute)
		w.wantAllStored()
	}
}

func TestAPlatformThatRefusesLongWindowsIsStillRead(t *testing.T) {
	w := newWorld(t, "since: 20d", "a")
	w.report("a", -20*day, 5*day, time.Hour, 0)
	w.fails = func(q *schedule.Query) (bool, bool) { return q.To.Sub(q.From) > 2*day, false }
	w.runUntil(5*day + 2*time.Hour)
	w.wantAllStored()
}

func TestARangeThatThePlatformRefusesDoesNotHoldUpTheRest(t *testing.T) {
	w := newWorld(t, "since: 60d", "a")
	w.report("a", -28*day, day, time.Hour, 0)
	w.fails = func(q *schedule.Query) (bool, bool) { return q.From.Before(monday.Add(-30 * day)), false }
	w.runUntil(day + 2*time.Hour)
	w.wantAllStored()
}

func TestAnEarlierSinceExtendsTheBackfill(t *testing.T) {
	w := newWorld(t, "since: 1d", "a")
	w.report("a", -20*day, 0, time.Hour, 0)
	w.once(0)
	if w.rows[0].stored {
		t.Fatal("fetched from before since")
	}
	w.options.Settings = settings(t, "since: 21d")
	w.once(time.Minute)
	w.wantAllStored()
}

func TestAURLWithoutAWindowIsAskedOftenEnoughForEveryReading(t *testing.T) {
	w := newWorld(t, "", "a")
	w.options.Bounds = schedule.NoBounds
	w.report("a", 0, day, 5*time.Minute, 20*time.Second)
	for _, q := range w.runUntil(day + time.Hour) {
		if q.Lane != schedule.Live {
			t.Fatal("asked for history")
		}
	}
	w.wantAllStored()
}

// Whatever the settings, failures, restarts and time down, every reading that
// appears within lookback is stored.
func TestNoReadingIsLost(t *testing.T) {
	for seed := range uint64(75) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))).Round(time.Second) }
			pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
			keys := fmt.Sprint(
				"since: 3d, lookback: 1d, policy: ", config.Policies[seed%3], pick("", ", window: 5h"),
				pick("", "", ", budget: 20/h"),
			)
			w := newWorld(t, keys, "a", "b", "c")
			for _, d := range w.devices {
				period := 30*time.Minute + upTo(2*time.Hour)
				for t := -2 * day; t < 3*day; t += period {
					switch random.IntN(20) {
					case 0:
						t += upTo(day)
					case 1, 2:
						w.add(d.Name, t-upTo(period), t+upTo(20*time.Hour))
					default:
						w.add(d.Name, t, t+upTo(5*time.Minute))
					}
				}
			}
			switch random.IntN(5) {
			case 0:
				w.devices = []schedule.Entry{{}}
			case 1, 2:
				w.options.Batch = 2
			}
			if random.IntN(5) == 0 {
				w.options.Bounds = schedule.FromOnly
			}
			w.fails = func(*schedule.Query) (bool, bool) { return random.IntN(8) == 0, random.IntN(2) == 0 }
			for w.now < 4*day {
				w.runUntil(w.now + upTo(day))
				if random.IntN(3) == 0 {
					w.now += upTo(2 * day)
				}
				w.restart()
			}
			w.runUntil(w.now + 2*day)
			if w.options.Settings.Budget.Requests > 0 {
				w.runUntil(w.now + 5*day) // History gets only what live queries leave.
			}
			w.wantAllStored()
			for _, q := range w.queries {
				if limit := w.options.Settings.Window.Std(); limit > 0 && w.options.Bounds == schedule.FromAndTo &&
					q.To.Sub(q.From) > limit {
					t.Fatalf("asked for %s at once", q.To.Sub(q.From))
				}
			}
		})
	}
}
