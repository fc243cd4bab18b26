package job

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"
)

var errBroken = errors.New("broken")

func TestAFailedJobRestartsEverLaterUntilItHasRunForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const s = time.Second
		var pauses []time.Duration
		ended := time.Now()
		Job{Run: func(context.Context) error {
			pauses = append(pauses, time.Since(ended))
			if len(pauses) == 8 {
				time.Sleep(time.Minute)
			}
			ended = time.Now()
			if len(pauses) == 10 {
				return nil
			}
			return errBroken
		}}.Supervise(t.Context(), nil, silent)
		want := []time.Duration{0, s / 2, s, 2 * s, 4 * s, 8 * s, 10 * s, 10 * s, s / 2, s}
		if !slices.Equal(pauses, want) {
			t.Errorf("the pauses were %v, want %v", pauses, want)
		}
	})
}

func TestSupervisionEndsDuringAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start, runs := time.Now(), 0
		Job{Run: func(context.Context) error {
			runs++
			return errBroken
		}}.Supervise(ctx, nil, silent)
		if runs != 2 || time.Since(start) != time.Second {
			t.Errorf("%d runs in %v", runs, time.Since(start))
		}
	})
}

func TestBackoffDoublesUpToItsLast(t *testing.T) {
	b := Backoff{First: 3, Last: 20}
	for failures, want := range map[int]time.Duration{0: 3, 1: 3, 2: 6, 3: 12, 4: 20, 1 << 30: 20} {
		if got := b.After(failures); got != want {
			t.Errorf("after %d failures: %v, want %v", failures, got, want)
		}
	}
}

func TestSignalsDoNotPileUpAndEndOneSleep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signal := make(chan struct{}, 1)
		Wake(signal)
		Wake(signal)
		start := time.Now()
		must(t, SleepUnless(t.Context(), time.Hour, signal))
		must(t, SleepUnless(t.Context(), time.Minute, signal))
		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(errBroken)
		if err := Sleep(ctx, time.Hour); !errors.Is(err, errBroken) || time.Since(start) != time.Minute {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestHealthTellsNewsFromRepeats(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0).UTC() }
	var h Health
	news := []bool{h.Succeed(at(1)), h.Fail(at(2), errBroken), h.Fail(at(3), errBroken), h.Fail(at(4), ErrSetBack)}
	if !h.IsFailing() || h.FailingSince != at(2) || h.LastSuccess != at(1) {
		t.Errorf("while failing: %+v", h)
	}
	news = append(news, h.Succeed(at(5)))
	if want := (Health{LastSuccess: at(5), Failures: 3, LastError: ErrSetBack.Error(), LastErrorAt: at(4)}); h != want {
		t.Errorf("after recovery: %+v", h)
	}
	news = append(news, h.Fail(at(6), ErrSetBack))
	if want := []bool{false, true, false, true, true, true}; !slices.Equal(news, want) {
		t.Errorf("news: %v, want %v", news, want)
	}
}

func TestABriefErrorIsOneShortValidLine(t *testing.T) {
	text := Brief(errors.New("a\n\tb" + strings.Repeat("水", 1000)))
	if !strings.HasPrefix(text, "a b水") || len(text) > 503 || !utf8.ValidString(text) {
		t.Errorf("got %q", text)
	}
}
