package control

import (
	"context"
	"encoding/json"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// acceptance is the stored form of an operator's word that nothing more is to be had.
type acceptance struct {
	Until time.Time `json:"until"`
}

func (s Source) acceptedID() string { return s.Name + "/accepted" }

// AcceptMissing orders that readings which are out of reach until now be no problem.
func (s Source) AcceptMissing(ctx context.Context) error {
	data, err := json.Marshal(acceptance{time.Now().UTC()})
	if err == nil {
		_, err = s.Store.Write(ctx, collection, store.Change{ID: s.acceptedID(), Data: data})
	}
	return err
}

// Accepted returns the time of the last AcceptMissing, or zero.
func (s Source) Accepted(ctx context.Context) (time.Time, error) {
	var stored acceptance
	entry, err := s.Store.Get(ctx, collection, s.acceptedID())
	if err == nil && entry.Live() {
		err = json.Unmarshal(entry.Data(), &stored)
	}
	return stored.Until, err
}
