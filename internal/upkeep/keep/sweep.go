package keep

import (
	"context"
	"math"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// One look at the log ends at these, so that snapshots and write locks are brief.
const (
	lookEntries = 20_000
	lookBytes   = 4 << 20
)

// Held is what one reader has yet to receive of the records that are past keep.
type Held struct {
	By      string `json:"by"`
	Records int64  `json:"records"`
	// Since is when the oldest of them was stored.
	Since time.Time `json:"since"`
}

// A sweep goes through the part of a log that is past keep, oldest first. That
// part ends at a Seq, or once it has a weight, whoever holds it back: the newest
// records never pay for older ones that must stay.
type sweep struct {
	Collection
	ledger ledger
	// changed says that the ledger is not as stored.
	changed bool

	after, through, excess int64
	holds                  []store.Hold
	held                   []Held // as holds
}

// begin works out what is past keep. Unless dated, all records count as new.
func (c Collection) begin(ctx context.Context, dated bool) (*sweep, error) {
	s, now := &sweep{Collection: c}, c.Store.Now().UTC().Round(0)
	err := c.Store.View(ctx, c.Name, func(snap *store.Snapshot) (err error) {
		if s.ledger, err = loadLedger(snap); err != nil {
			return err
		}
		s.after = s.ledger.Settled
		if size, weight := int64(c.Keep.Size), snap.Stats().Weight(); size > 0 {
			if weight > size {
				s.through, s.excess = snap.Head().Seq, weight-size+size/steps
			}
			return nil
		}
		if s.ledger.Clock.IsZero() && dated && snap.Head().Seq > 0 {
			s.changed, err = true, s.ledger.adopt(snap, now, c.Keep.Age)
		}
		s.changed = s.ledger.tick(now, c.Keep.Age, snap.Head().Seq) || s.changed
		s.through, s.excess = s.ledger.due(c.Keep.Age), math.MaxInt64
		return err
	})
	if err == nil && !s.done() {
		s.holds, err = c.Holds(ctx)
		s.held = make([]Held, len(s.holds))
	}
	return s, err
}

func (s *sweep) done() bool { return s.after >= s.through || s.excess <= 0 }

// look moves on, and returns up to most entries that may go.
func (s *sweep) look(ctx context.Context, most int) (free []store.Entry, err error) {
	err = s.Store.View(ctx, s.Name, func(snap *store.Snapshot) error {
		seen, bytes := 0, 0
		for entry, err := range snap.Log(s.after, "") {
			if err != nil || s.done() || len(free) == most || seen == lookEntries || bytes > lookBytes {
				return err
			}
			if seen++; entry.Seq > s.through {
				break
			}
			stays := entry.Prunable() && s.hold(&entry)
			if entry.Prunable() && !stays {
				free, bytes = append(free, entry), bytes+len(entry.Data())
			}
			s.excess -= store.Weight(entry.ID, entry.Data())
			s.pass(entry.Seq, stays)
		}
		s.pass(s.through, false)
		return nil
	})
	return free, err
}

// pass moves past an entry. What is settled ends at the first that is held.
func (s *sweep) pass(seq int64, held bool) {
	if !held && s.ledger.Settled == s.after {
		s.ledger.Settled, s.changed = seq, true
	}
	s.after = seq
}

// hold reports whether anyone needs the entry, and notes who.
func (s *sweep) hold(entry *store.Entry) (needed bool) {
	for i, hold := range s.holds {
		if held := &s.held[i]; hold.Needs(entry) {
			if needed = true; held.Records == 0 {
				held.By, held.Since = hold.By, entry.StoredAt
			}
			held.Records++
		}
	}
	return needed
}

func (s *sweep) holders() []Held {
	holders := []Held{}
	for _, held := range s.held {
		if held.Records > 0 {
			holders = append(holders, held)
		}
	}
	return holders
}
