package keep

import (
	"context"
	"math"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// One scan of the log ends at these, so that snapshots and write locks are brief.
const (
	scanEntries = 20_000
	scanBytes   = 4 << 20
)

// Claimed is what one reader has yet to receive of the records that are past keep.
type Claimed struct {
	By      string `json:"by"`
	Records int64  `json:"records"`
	// Since is when the oldest of them was stored.
	Since time.Time `json:"since"`
}

// A sweep goes through the part of a log that is past keep, oldest first. That
// part ends at a Seq, or once it has a weight, whoever claims it: the newest
// records never pay for older ones that must stay.
type sweep struct {
	Collection
	ledger ledger
	// changed says that the ledger is not as stored.
	changed bool

	after, through, excess int64
	claims                 []store.Claim
	// setAside and claimed have an item for each claim.
	setAside []map[string]bool
	claimed  []Claimed
	// partial says that some list of records set aside was not read to its end.
	partial bool
}

// begin works out what is past keep. Unless dated, all records count as new.
func (c Collection) begin(ctx context.Context, dated bool) (*sweep, error) {
	s, now := &sweep{Collection: c}, c.Store.Now().UTC().Round(0)
	err := c.Store.View(ctx, c.Name, func(snap *store.Snapshot) (err error) {
		s.ledger, err = job.Load[ledger](snap, ledgerCursor)
		if err != nil {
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
	return s, err
}

// loadClaims reads the claims, each with up to most of the ids that its reader has set aside.
func (s *sweep) loadClaims(ctx context.Context, most int) (err error) {
	s.claims, err = s.Claims(ctx)
	s.setAside, s.claimed = make([]map[string]bool, len(s.claims)), make([]Claimed, len(s.claims))
	for i, claim := range s.claims {
		if err == nil && claim.SetAside != nil {
			s.setAside[i], err = claim.SetAside(ctx, most)
			s.partial = s.partial || len(s.setAside[i]) == most
		}
	}
	return err
}

func (s *sweep) done() bool { return s.after >= s.through || s.excess <= 0 }

// scan moves on, and returns up to most entries that may go.
func (s *sweep) scan(ctx context.Context, most int) (free []store.Entry, err error) {
	err = s.Store.View(ctx, s.Name, func(snap *store.Snapshot) error {
		seen, bytes := 0, 0
		for entry, err := range snap.Log(s.after, "") {
			if err != nil || s.done() || len(free) == most || seen == scanEntries || bytes > scanBytes {
				return err
			}
			seen++
			if entry.Seq > s.through {
				break
			}
			stays := entry.Prunable() && s.isClaimed(&entry)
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

// pass moves past an entry. What is settled ends at the first that is claimed.
func (s *sweep) pass(seq int64, claimed bool) {
	if !claimed && s.ledger.Settled == s.after {
		s.ledger.Settled, s.changed = seq, true
	}
	s.after = seq
}

// isClaimed reports whether any reader needs the entry, and counts it for those that do.
func (s *sweep) isClaimed(entry *store.Entry) (needed bool) {
	for i, claim := range s.claims {
		if !claim.Needs(entry, s.setAside[i][entry.ID]) {
			continue
		}
		if s.claimed[i].Records == 0 {
			s.claimed[i] = Claimed{By: claim.By, Since: entry.StoredAt}
		}
		s.claimed[i].Records++
		needed = true
	}
	return needed
}
