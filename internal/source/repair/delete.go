package repair

import (
	"cmp"
	"context"
	"time"

	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/store"
)

// A Selection names records by the start of their ids.
type Selection struct {
	Prefix string
	// Device, if set, narrows it to the readings whose ids go on with that device.
	Device *string
	// From and To, where set, narrow it to the readings from From and before To.
	From, To time.Time
}

func (s Selection) ids() store.Range {
	if s.Device == nil {
		return store.Range{Prefix: s.Prefix}
	}
	return seriesRange(reading.Series(s.Prefix, *s.Device), s.From, s.To)
}

// seriesRange covers at least the ids of a series from one time to another, either of which may be zero.
func seriesRange(series string, from, to time.Time) store.Range {
	ids := store.Range{Prefix: series}
	if !from.IsZero() {
		ids.From = series + from.UTC().Format(reading.TimeLayout)
	}
	if !to.IsZero() {
		ids.To = series + to.Add(time.Millisecond).UTC().Format(reading.TimeLayout)
	}
	return ids
}

func (s Selection) selects(e store.Entry) bool { return e.Live() && s.matches(e.ID) }

func (s Selection) matches(id string) bool {
	_, t, isReading := reading.SplitID(id)
	if s.Device != nil {
		_, isReading = reading.CutID(id, s.Prefix)
	} else if s.From.IsZero() && s.To.IsZero() {
		return true
	}
	return isReading && (s.From.IsZero() || !t.Before(s.From)) && (s.To.IsZero() || t.Before(s.To))
}

// Deleted says what Delete did.
type Deleted struct {
	Records int `json:"records"`
	// First and Last are the least and the greatest of their ids.
	First string `json:"first,omitempty"`
	Last  string `json:"last,omitempty"`
}

// Delete deletes as a user does, so fetching the same rows again does not bring them back.
func (c Collection) Delete(ctx context.Context, selection Selection) (done Deleted, err error) {
	err = c.eachBatch(ctx, selection.ids(), selection.selects, func(tx *store.Tx, entries []store.Entry) error {
		if _, err := tx.Write(deletesOf(entries)...); err != nil || len(entries) == 0 {
			return err
		}
		done.Records += len(entries)
		done.First, done.Last = cmp.Or(done.First, entries[0].ID), entries[len(entries)-1].ID
		return nil
	})
	return done, err
}
