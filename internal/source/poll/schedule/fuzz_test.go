package schedule_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/source/poll/schedule"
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
			return s, s.Add(now, schedule.Entry{Name: "a"}, device)
		}
		s, err := open()
		if err != nil {
			return
		}
		for range 8 {
			now = now.Add(time.Hour)
			if q := s.Next(now); q != nil {
				reply := schedule.Reply{Times: map[string][]int64{"a": {q.To.Add(-time.Minute).UnixMilli()}}}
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

// No times in a reply, however odd, lead to a state that the next start refuses.
func FuzzReplies(f *testing.F) {
	f.Add([]byte{1, 10, 1, 10, 0, 0, 1, 10, 200, 40, 0, 0, 3, 0}, false)
	f.Add([]byte{1, 0, 2, 0, 0, 0, 255, 38, 9, 22}, true)
	options := schedule.Options{Settings: settings(f, "")}
	f.Fuzz(func(t *testing.T, script []byte, members bool) {
		now, listed := monday, schedule.Entry{Name: "a"}
		if members {
			listed.Name = ""
		}
		var device, source []byte
		for range 12 {
			s, err := schedule.New(options, source)
			if err == nil {
				err = s.Add(now, listed, device)
			}
			if err != nil {
				t.Fatal(err)
			}
			now, _ = s.Wake()
			q := s.Next(now)
			if q == nil {
				t.Fatalf("no query at %s", now)
			}
			// Each pair is a row's age, as a factor and a power of two; a factor of zero ends a reply.
			times := map[string][]int64{}
			for len(script) >= 2 {
				factor, power := int64(script[0]), script[1]%39
				script = script[2:]
				if factor == 0 {
					break
				}
				name := string(rune('a' + factor%2))
				times[name] = append(times[name], now.UnixMilli()-factor<<power)
			}
			device = s.Answer(q, schedule.Reply{Times: times})[0].Data
			s.Commit(q, now)
			source = s.SourceState()
		}
	})
}
