package store

import (
	"reflect"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/record"
)

func FuzzStoredRow(f *testing.F) {
	version := record.Version{
		Vector:    record.Vector{{Writer: 1, Count: 2}},
		UpdatedAt: time.Unix(1, 0),
		Data:      record.Data(`{}`),
	}
	row, _ := Entry{Versions: record.Set{version}, Displaced: []record.Version{version}}.appendRow(nil)
	f.Add(row.Meta)
	f.Fuzz(func(t *testing.T, meta []byte) {
		entry, err := decodeRow(Row{ID: "a", Seq: 1, Meta: meta, Data: record.Data(`{}`)})
		if err != nil {
			return
		}
		row, _ := entry.appendRow(nil)
		if again, err := decodeRow(
			row,
		); err != nil || len(again.Versions) != len(entry.Versions) ||
			len(again.Displaced) != len(entry.Displaced) {
			t.Errorf("%+v came back as %+v, %v", entry, again, err)
		}
	})
}

func FuzzHorizon(f *testing.F) {
	f.Add(Horizon{map[block][]run{{1, 0}: {{1, 5}, {7, 7}}}}.appendBlock(nil, block{1, 0}))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		h := Horizon{map[block][]run{}}
		if h.decode(encoded) != nil {
			return
		}
		var again Horizon
		text, _ := h.MarshalText()
		if err := again.UnmarshalText(text); err != nil || !reflect.DeepEqual(again, h) {
			t.Errorf("%v came back as %v, %v", h, again, err)
		}
	})
}
