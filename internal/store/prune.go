package store

import (
	"context"
	"time"
)

// Pruned sums up what a node has dropped from a collection to free space.
type Pruned struct {
	Records int64 `json:"records"`
	// Through is the StoredAt of the latest of them, and Seq its place in the log.
	Through time.Time `json:"through"`
	Seq     int64     `json:"-"`
}

// Prunable reports whether the entry may be dropped. A tombstone must stay to
// keep its record from returning, and a conflict until someone has settled it.
func (e Entry) Prunable() bool {
	return e.Live() && len(e.Displaced) == 0 && !e.Versions.Conflict()
}

// Prune is Forget for entries that were read earlier, and adds their versions to
// the collection's Horizon. It passes over those that have changed since or are
// not Prunable, and returns the rest.
func (tx *Tx) Prune(entries ...Entry) (dropped []Entry, err error) {
	ids := make([]string, len(entries))
	for i := range entries {
		ids[i] = entries[i].ID
	}
	s := tx.stage
	err = s.each(ids, func(i int, e *Entry) bool {
		if e.Seq != entries[i].Seq || !e.Prunable() {
			return false
		}
		dropped, *e = append(dropped, *e), Entry{ID: e.ID}
		return true
	})
	if err != nil {
		return nil, err
	}
	horizon, total := Horizon{map[block][]run{}}, &s.state.Pruned
	for _, e := range dropped {
		total.Records++
		if e.Seq > total.Seq {
			total.Seq, total.Through = e.Seq, e.StoredAt
		}
		for _, version := range e.Versions {
			// The rest of a vector names earlier versions of the same record.
			for _, name := range version.Vector {
				if err := horizon.load(name, s.cursor); err != nil {
					return nil, err
				}
				horizon.add(name)
			}
		}
	}
	for b := range horizon.blocks {
		s.setCursor(b.cursor(), horizon.appendBlock(nil, b))
	}
	return dropped, nil
}

// Pruned is the collection's Stats.Pruned.
func (tx *Tx) Pruned() Pruned { return tx.stage.state.Pruned }

// horizonFor returns the part of the horizon that might cover the records.
func (tx *Tx) horizonFor(records []Incoming) (Horizon, error) {
	if tx.Pruned().Records == 0 {
		return Horizon{}, nil
	}
	horizon := Horizon{map[block][]run{}}
	for _, incoming := range records {
		for _, version := range incoming.Versions {
			if err := horizon.load(version.Vector[0], tx.stage.cursor); err != nil {
				return Horizon{}, err
			}
		}
	}
	return horizon, nil
}

// A Claim keeps from pruning the entries that a reader has yet to receive.
type Claim struct {
	// By names the reader, such as "sink grafana".
	By string
	// SetAside, unless nil, reads up to most of the ids that the reader has set aside.
	// Needs is told whether the entry is among them.
	SetAside func(ctx context.Context, most int) (map[string]bool, error)
	Needs    func(e *Entry, setAside bool) bool
}
