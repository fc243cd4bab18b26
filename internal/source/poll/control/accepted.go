package control

import (
	"context"
	"encoding/json"
	"time"

	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

func (s Source) acceptedID() string { return s.Name + "/accepted" }

// AcceptMissing orders that readings which are out of reach until now be no problem,
// and that answers of up to some rows be in doubt no more.
func (s Source) AcceptMissing(ctx context.Context, rows int) error {
	before, err := s.Accepted(ctx)
	if err != nil {
		return err
	}
	data, err := json.Marshal(schedule.Accepted{Until: time.Now().UTC(), Rows: max(before.Rows, rows)})
	if err == nil {
		_, err = s.Store.Write(ctx, collection, store.Change{ID: s.acceptedID(), Data: data})
	}
	return err
}

// Accepted returns what AcceptMissing has ordered.
func (s Source) Accepted(ctx context.Context) (schedule.Accepted, error) {
	var stored schedule.Accepted
	entry, err := s.Store.Get(ctx, collection, s.acceptedID())
	if err == nil && entry.Live() {
		err = json.Unmarshal(entry.Data(), &stored)
	}
	return stored, err
}
