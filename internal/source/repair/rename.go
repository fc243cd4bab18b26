package repair

import (
	"bytes"
	"context"
	"slices"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/source/ingest"
	"github.com/syncline/syncline/internal/store"
)

// Renamed says what became of a device's readings.
type Renamed struct {
	Moved int `json:"moved"`
	// Merged counts those that the new name had already.
	Merged int `json:"merged"`
	// Kept counts those that stay under the old name, since the new one has other values at their time.
	Kept int `json:"kept"`
}

// A renaming has the old and the new name of a device, as ids start and as JSON.
type renaming struct {
	Renamed
	oldSeries, newSeries string
	oldName, newName     []byte
}

// Rename moves the readings of one device to another, with what users have edited
// and deleted. Each leaves the old name in the transaction that gives it the new one.
func (c Collection) Rename(ctx context.Context, prefix, from, to string) (Renamed, error) {
	selection := Selection{Prefix: prefix, Device: &from}
	r := renaming{
		oldSeries: reading.Series(prefix, from), newSeries: reading.Series(prefix, to),
		oldName: jq.Quote(from), newName: jq.Quote(to),
	}
	// The tombstones of a device without readings may be those of an earlier rename.
	if some, err := c.has(ctx, selection); err != nil || !some {
		return Renamed{}, err
	}
	choose := func(e store.Entry) bool { return selection.matches(e.ID) && (e.Live() || e.Versions.Basis() != 0) }
	err := c.eachBatch(ctx, selection.ids(), choose, r.move)
	return r.Renamed, err
}

func (c Collection) has(ctx context.Context, selection Selection) (some bool, err error) {
	err = c.Store.View(ctx, c.Name, func(snap *store.Snapshot) error {
		for entry, err := range snap.Scan(selection.ids()) {
			some = selection.selects(entry)
			if some || err != nil {
				return err
			}
		}
		return nil
	})
	return some, err
}

func (r *renaming) move(tx *store.Tx, entries []store.Entry) error {
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = r.newSeries + entry.ID[len(r.oldSeries):]
	}
	targets, err := tx.Get(ids...)
	if err != nil {
		return err
	}
	var changes []store.Change
	for i, entry := range entries {
		target := targets[i]
		moved := store.Change{ID: target.ID, Data: withDevice(entry.Data(), r.oldName, r.newName)}
		switch {
		case !target.Exists() && entry.Versions.Shown().Basis != 0:
			changes = append(changes, ingest.Pinned(moved)...)
		case !target.Live():
			changes = append(changes, moved)
		case !entry.Live():
		case r.same(entry.Data(), target.Data()):
			r.Merged++
		default:
			r.Kept++
			continue
		}
		if entry.Live() && !target.Live() {
			r.Moved++
		}
		changes = append(changes, store.Change{ID: entry.ID})
	}
	_, err = tx.Write(changes...)
	return err
}

// same compares two readings' data but for the device's name, which many repeat in their values.
func (r *renaming) same(a, b record.Data) bool {
	return bytes.Equal(bytes.ReplaceAll(a, r.oldName, r.newName), bytes.ReplaceAll(b, r.oldName, r.newName))
}

// withDevice changes the device that a reading's data names. Both names are JSON.
func withDevice(data record.Data, from, to []byte) record.Data {
	start := []byte(`{"device":`)
	rest, named := bytes.CutPrefix(data, slices.Concat(start, from))
	if !named {
		return data
	}
	return slices.Concat(start, to, rest)
}
