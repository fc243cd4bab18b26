package series

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
)

const prefix = "gw/"

func at(device string, minute int, key, values string) reading.Reading {
	return reading.Reading{Device: device, Time: time.Unix(int64(60*minute), 0), Key: key, Values: []byte(values)}
}

// view stores readings, beside a record that is none, and calls fn.
func view(t *testing.T, readings []reading.Reading, fn func(*store.Snapshot) error) {
	t.Helper()
	changes := []store.Change{{ID: prefix + "a/note", Data: record.Data(`{"values":{"x":9}}`)}}
	for _, r := range readings {
		changes = append(
			changes, store.Change{ID: string(r.AppendID([]byte(prefix))), Data: record.Data(r.AppendData(nil))},
		)
	}
	s := storetest.OpenDir(t, t.TempDir(), store.Options{})
	_, err := s.Write(t.Context(), "c", changes...)
	if err == nil {
		err = s.View(t.Context(), "c", fn)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, field string, readings ...reading.Reading) (s *Series) {
	t.Helper()
	view(t, readings, func(snap *store.Snapshot) (err error) {
		s, err = Read(
			snap,
			Request{
				Prefix: prefix,
				Device: "a",
				Field:  field,
				From:   time.Unix(0, 0),
				To:     time.Unix(600_000, 0),
				Points: 100,
			},
		)
		return err
	})
	return s
}

func want[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestNumbersAreFoundWhereverTheyAre(t *testing.T) {
	s := read(
		t,
		"",
		at(
			"a", 1, "",
			`{"sensor_id":7,"ts":60,"level":"-1.5","unit":"m","odd":["NaN","-Inf",1e999],"air":{"t":[3,4]}}`,
		),
		at(
			"a", 2, "flow", `{"value":2}`,
		),
		at("a", 3, "", `5`),
		at("a-b", 1, "", `{"other":1}`),
		at("a", 10_001, "", `{"later":1}`),
	)
	want(t, s.Fields, []string{"sensor_id", "ts", "level", "air.t.0", "air.t.1", "flow/value", "value"})
	want(t, s.Field, "level")
	want(t, s.Points, []Point{{60_000, -1.5}})
	want(
		t, read(t, "flow/value", at("a", 2, "flow", `{"value":2}`), at("a", 2, "level", `{"value":3}`)).Points,
		[]Point{{120_000, 2}},
	)
}

func TestThinningKeepsPeaksAndGaps(t *testing.T) {
	var readings []reading.Reading
	for minute := range 5000 {
		if minute != 77 && minute/100 != 30 {
			readings = append(
				readings, at("a", minute, "", fmt.Sprintf(`{"x":%d}`, map[int]int{1234: 99, 1235: -99}[minute])),
			)
		}
	}
	s := read(t, "x", readings...)
	want(t, s.Readings, len(readings))
	want(t, s.Gaps, []Gap{{76 * 60_000, 78 * 60_000}, {2999 * 60_000, 3100 * 60_000}})
	if len(s.Points) > 100 || !slices.Contains(s.Points, Point{1234 * 60_000, 99}) ||
		!slices.Contains(s.Points, Point{1235 * 60_000, -99}) {
		t.Errorf("thinned to %v", s.Points)
	}
}

func TestDevicesAreListedOnce(t *testing.T) {
	var readings []reading.Reading
	names := []string{"a/b", "a-b", "a", "a0"}
	for _, name := range names {
		readings = append(readings, at(name, 1, "", "1"), at(name, 2, "k", "1"))
	}
	view(t, readings, func(snap *store.Snapshot) error {
		devices, err := Devices(snap, prefix, 10)
		want(t, devices, names)
		return err
	})
}
