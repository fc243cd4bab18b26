package repair

import (
	"bytes"
	"context"
	"slices"

	"github.com/syncline/syncline/internal/expr"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/record"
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

// Rename moves the readings of one device to another. Each leaves the old name
// in the transaction that gives it the new one.
func (c Collection) Rename(ctx context.Context, prefix, from, to string) (done Renamed, err error) {
	selection := Selection{Prefix: prefix, Device: &from}
	oldSeries, newSeries := reading.Series(prefix, from), reading.Series(prefix, to)
	oldName, newName := expr.Quote(from), expr.Quote(to)
	// Values often repeat their device's name, and are no different for that.
	renamed := func(data []byte) []byte { return bytes.ReplaceAll(data, oldName, newName) }
	err = c.eachBatch(ctx, selection.ids(), selection.takes, func(tx *store.Tx, entries []store.Entry) error {
		ids := make([]string, len(entries))
		for i, entry := range entries {
			ids[i] = newSeries + entry.ID[len(oldSeries):]
		}
		targets, err := tx.Get(ids...)
		if err != nil {
			return err
		}
		var changes []store.Change
		for i, entry := range entries {
			switch target := targets[i]; {
			case !target.Live():
				changes = append(changes, store.Change{ID: target.ID, Data: withDevice(entry.Data(), oldName, newName)})
				done.Moved++
			case bytes.Equal(renamed(entry.Data()), renamed(target.Data())):
				done.Merged++
			default:
				done.Kept++
				continue
			}
			changes = append(changes, store.Change{ID: entry.ID})
		}
		_, err = tx.Write(changes...)
		return err
	})
	return done, err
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
