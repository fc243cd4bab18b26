package schedule_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/poll/schedule"
)

// Whatever state is accepted, the scheduler goes on, and can read what it then stores.
func FuzzStoredState(f *testing.F) {
	device, deviceErr := os.ReadFile("testdata/device.v1")
	source, sourceErr := os.ReadFile("testdata/source.v1")
	if err := errors.Join(deviceErr, sourceErr); err != nil {
		f.Fatal(err)
	}
	f.Add(device, source)
	options := schedule.Options{Settings: settings(f, "")}
	f.Fuzz(func(t *testing.T, device, source []byte) {
		now := monday.Add(2 * day)
		open := func() (*schedule.Scheduler, error) {
			s, err := schedule.New(options, source)
			if err != nil {
				return nil, err
			}
			return s, s.Add(now, schedule.Device{Name: "a"}, device)
		}
		s, err := open()
		if err != nil {
			return
		}
		for range 8 {
			now = now.Add(time.Hour)
			if q := s.Next(now); q != nil {
				reply := schedule.Reply{Times: map[string][]time.Time{"a": {q.To.Add(-time.Minute)}}}
				device = s.Answer(q, reply)[0].Data
				s.Commit(q, now)
			}
			s.Describe("a", now)
		}
		source = s.SourceState()
		if _, err := open(); err != nil {
			t.Errorf("what the scheduler stored is refused: %v", err)
		}
	})
}
