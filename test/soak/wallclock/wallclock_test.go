//go:build linux

package wallclock

import (
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyTheWallClockJumps(t *testing.T) {
	path := filepath.Join(t.TempDir(), "clock")
	t.Setenv(Variable, path)
	dial, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, offset := range []time.Duration{24 * time.Hour, -24 * time.Hour, time.Until(time.Unix(0, 0)), 0} {
		before := time.Now()
		dial.Set(offset)
		if wall := Since(before.Round(0)); (wall - offset).Abs() > time.Hour {
			t.Errorf("set to %s, the wall clock moved by %s", offset, wall)
		}
		if monotonic := Since(before); monotonic < 0 || monotonic > time.Hour {
			t.Errorf("set to %s, the monotonic clock moved by %s", offset, monotonic)
		}
	}
}
