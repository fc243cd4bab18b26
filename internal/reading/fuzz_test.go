package reading_test

import (
	"testing"
	"time"

	"github.com/syncline/syncline/internal/reading"
)

func FuzzAnIDGivesBackItsDeviceAndTime(f *testing.F) {
	f.Add("a/b%2F", "2024-01-02T03:04:05.000Z", int64(1704164645123456789))
	f.Fuzz(func(t *testing.T, device, key string, nanoseconds int64) {
		r := reading.Reading{Device: device, Key: key, Time: time.Unix(0, nanoseconds)}
		id := string(r.AppendID(nil))
		if got, at, ok := reading.ParseID(id); !ok || got != device || !at.Equal(r.Time) {
			t.Errorf("%q gives %q, %s, %t", id, got, at, ok)
		}
		reading.ParseID(key) // any text may be an id
	})
}
