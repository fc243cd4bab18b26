package reading_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/syncline/syncline/internal/reading"
)

func TestStoredForm(t *testing.T) {
	at := time.Date(2026, 1, 2, 11, 0, 0, 0, time.FixedZone("", 8*3600))
	for _, c := range []struct {
		reading  reading.Reading
		id, data string
	}{
		{
			reading.Reading{Device: "dam-1", Time: at, Values: []byte(`{"v":1.0}`)},
			"dam-1/2026-01-02T03:00:00.000Z", `{"device":"dam-1","time":"2026-01-02T03:00:00Z","values":{"v":1.0}}`,
		},
		{
			reading.Reading{Device: `a/"5%`, Time: at.Add(12_000_500), Key: "m3/s", Values: []byte(`1`)},
			`a%2F"5%25/2026-01-02T03:00:00.012Z000500/m3/s`, `{"device":"a/\"5%","time":"2026-01-02T03:00:00.0120005Z","values":1}`,
		},
	} {
		if id, data := c.reading.AppendID(
			nil,
		), c.reading.AppendData(
			nil,
		); string(id) != c.id ||
			string(data) != c.data {
			t.Errorf("got %s %s\nwant %s %s", id, data, c.id, c.data)
		}
	}
}

func TestIDsSortByTimeAndParseBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		device := rapid.StringMatching(`(a|/|%|2F|25){1,4}`).Draw(t, "device")
		key := rapid.SampledFrom([]string{"", "z", "a/b"})
		first := reading.Reading{
			Device: device,
			Key:    key.Draw(t, "key"),
			Time:   time.Unix(1e9, rapid.Int64Range(0, 2e6).Draw(t, "nanos")),
		}
		second := reading.Reading{
			Device: device,
			Key:    key.Draw(t, "key"),
			Time:   first.Time.Add(time.Duration(rapid.Int64Range(1, 2e9).Draw(t, "gap"))),
		}
		id := string(first.AppendID(nil))
		if later := string(second.AppendID(nil)); strings.Compare(id, later) >= 0 {
			t.Fatalf("%s does not sort before %s", id, later)
		}
		if gotDevice, gotTime, ok := reading.ParseID(
			"gw-1/" + id,
		); !ok || gotDevice != device ||
			!gotTime.Equal(first.Time) {
			t.Fatalf("%s parsed as %q, %v", id, gotDevice, gotTime)
		}
	})
}
