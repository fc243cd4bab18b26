package job

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// saves records at which seconds a saver has called it.
type saves struct {
	start time.Time

	mu      sync.Mutex
	seconds []int
	err     error
}

func (s *saves) save(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seconds = append(s.seconds, int(time.Since(s.start).Seconds()))
	return errors.Join(s.err, ctx.Err())
}

func (s *saves) failWith(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

// expect lets a day pass first.
func (s *saves) expect(t *testing.T, seconds ...int) {
	t.Helper()
	time.Sleep(24 * time.Hour)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.seconds, seconds) {
		t.Errorf("saved at the seconds %v, want %v", s.seconds, seconds)
	}
}

func TestChangesShareOneSaveAtTheEarliestDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := saves{start: time.Now()}
		saver := NewSaver(t.Context(), silent, calls.save)
		must(t, saver.Flush(t.Context()))
		for _, d := range []time.Duration{time.Minute, 10 * time.Second, time.Hour} {
			saver.Within(d)
		}
		time.Sleep(20 * time.Second)
		saver.Within(time.Hour)
		must(t, saver.Flush(t.Context()))
		must(t, saver.Close())
		calls.expect(t, 10, 20)
	})
}

func TestAChangeDuringASaveIsSavedAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := saves{start: time.Now()}
		saver := NewSaver(t.Context(), silent, func(ctx context.Context) error {
			time.Sleep(2 * time.Second)
			return calls.save(ctx)
		})
		saver.Within(0)
		time.Sleep(time.Second)
		saver.Within(4 * time.Second)
		calls.expect(t, 2, 7)
	})
}

func TestAFailingStoreIsLeftAloneBetweenTriesAndLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		calls := saves{start: time.Now(), err: errBroken}
		saver := NewSaver(t.Context(), slog.New(slog.NewTextHandler(&log, nil)), calls.save)
		for range 4 {
			saver.Within(0)
			time.Sleep(3 * time.Second)
		}
		calls.failWith(nil)
		time.Sleep(4 * time.Second)
		saver.Within(0)
		calls.expect(t, 0, 5, 10, 15, 16)
		must(t, saver.Close())
		if strings.Count(log.String(), "broken") != 1 {
			t.Errorf("the log has:\n%s", &log)
		}
	})
}

func TestCloseSavesAfterTheJobHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := saves{start: time.Now()}
		ctx, cancel := context.WithCancel(t.Context())
		saver := NewSaver(ctx, silent, calls.save)
		saver.Within(time.Second)
		cancel()
		time.Sleep(3 * time.Second)
		must(t, saver.Close())
		calls.expect(t, 3)
	})
}

func TestAClosedSaverSavesNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := saves{start: time.Now(), err: errBroken}
		saver := NewSaver(t.Context(), silent, calls.save)
		saver.Within(time.Hour)
		if err := saver.Close(); !errors.Is(err, errBroken) {
			t.Errorf("Close gave %v", err)
		}
		calls.failWith(nil)
		saver.Within(0)
		calls.expect(t, 0)
	})
}

func TestCloseGivesUpOnAStoreThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		saver := NewSaver(t.Context(), silent, func(ctx context.Context) error { return Sleep(ctx, time.Hour) })
		saver.Within(0)
		synctest.Wait()
		start := time.Now()
		if err := saver.Close(); err == nil || time.Since(start) > 10*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}
