package sink

import (
	"context"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

const (
	// A Status counts a backlog one by one up to so many records, or bytes.
	maxCounted      = 10_000
	maxCountedBytes = 32 << 20
	// asideShown is how many of the records set aside a Status lists.
	asideShown = 5
)

// Status is how a sink is doing.
type Status struct {
	Name        string `json:"name"`
	Collection  string `json:"collection"`
	Destination string `json:"destination"`
	// Backlog is the number of records waiting; an estimate past 10,000, or past 32 MiB.
	Backlog int64 `json:"backlog"`
	// WaitingSince is when the oldest of them was stored.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	// Delivered counts changes, deletes and replays included.
	Delivered int64 `json:"delivered"`
	job.Health
	SetAside int64 `json:"setAside"`
	// Aside lists the first few records that are set aside.
	Aside []Aside `json:"aside"`
}

// Status reports on the sink, from the store alone.
func (s *Sink) Status(ctx context.Context) (Status, error) {
	st, err := s.load(ctx)
	if err != nil {
		return Status{}, err
	}
	status := Status{
		Name: s.Name, Collection: s.Collection, Destination: s.destination.String(),
		Delivered: st.Delivered, Health: st.Health, SetAside: st.aside.Items,
	}
	status.Aside, err = s.Aside(ctx, "", asideShown)
	if err != nil {
		return Status{}, err
	}
	err = s.store.View(ctx, s.Collection, func(snap *store.Snapshot) error {
		from, _, err := s.effective(snap, st.Checkpoint, st.orders)
		if err == nil {
			err = s.countBacklog(snap, from.Position.Seq, &status)
		}
		return err
	})
	return status, err
}

func (s *Sink) countBacklog(snap *store.Snapshot, after int64, status *Status) error {
	var first, bytes int64
	for entry, err := range snap.Log(after, s.Prefix) {
		if err != nil {
			return err
		}
		if status.Backlog == 0 {
			status.WaitingSince, first = entry.StoredAt, entry.Seq
		}
		if status.Backlog == maxCounted || bytes >= maxCountedBytes {
			// The rest of the log is taken to be as dense as this part.
			estimate := (snap.Head().Seq - first + 1) * status.Backlog / (entry.Seq - first)
			status.Backlog = min(estimate, snap.Stats().Records+snap.Stats().Deleted)
			break
		}
		status.Backlog++
		bytes += int64(len(entry.Data()))
	}
	return nil
}

// Delivered returns the Seq in the collection's log up to which every record
// under the sink's prefix has been delivered or is set aside.
func (s *Sink) Delivered(ctx context.Context) (int64, error) {
	st, err := s.load(ctx)
	if err != nil {
		return 0, err
	}
	return store.Query(ctx, s.store, s.Collection, func(snap *store.Snapshot) (int64, error) {
		from, _, err := s.effective(snap, st.Checkpoint, st.orders)
		return from.Position.Seq, err
	})
}

// effective returns the checkpoint to go on from, given a stored one and the
// orders. A foreign checkpoint belongs to a history that this store lacks.
func (s *Sink) effective(snap *store.Snapshot, stored checkpoint, o orders) (from checkpoint, foreign bool, err error) {
	start := checkpoint{Scope: s.scope(), Replay: o.Replay}
	if stored.Scope != start.Scope {
		return start, false, nil
	}
	known, err := snap.Knows(stored.Position)
	if err != nil || !known {
		return start, true, err
	}
	if stored.Replay == o.Replay {
		return stored, false, nil
	}
	if stored.Replay == o.Replay-1 && !o.Since.IsZero() {
		seq, err := snap.SeqBefore(o.Since)
		start.Position = snap.At(min(seq, stored.Position.Seq))
		return start, false, err
	}
	return start, false, nil
}
