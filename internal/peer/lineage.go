package peer

import (
	"cmp"
	"context"

	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// selfRecord, in peersCollection, is the record whose vector is the store's wire.Lineage.
const selfRecord = "self"

func lineageIn(self store.Entry) wire.Lineage { return wire.Lineage(self.Versions.Shown().Vector) }

// commit makes a change to peersCollection and extends the lineage, which sets
// this store apart from every copy that has been made of it so far.
func (s *linkState) commit(ctx context.Context, change func(*store.Tx) error) error {
	var self store.Entry
	err := s.store.Update(ctx, peersCollection, func(tx *store.Tx) (err error) {
		if err := tx.Resolve(store.Change{ID: selfRecord, Data: record.Data(`{}`)}); err != nil {
			return err
		}
		self, err = store.One(tx.Get(selfRecord))
		return cmp.Or(err, change(tx))
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lineage = lineageIn(self)
	return nil
}

// begin starts a run that moves records. A store that takes no writes goes on
// under the lineage that it has, since pushing is what frees its space.
func (s *linkState) begin(ctx context.Context) {
	if err := s.commit(ctx, func(*store.Tx) error { return nil }); err != nil {
		s.log.Debug("cannot extend the lineage", "error", err)
	}
}

// introduction returns as much of the lineage as the peer needs.
func (s *linkState) introduction() wire.Lineage {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.lineage) > 0 && s.lineage[0].Writer == s.introduced {
		return s.lineage[:1]
	}
	return s.lineage
}

// answered notes whether a request with the lineage got through. After one that
// did not, the peer may have crashed or been restored, and so have forgotten it.
func (s *linkState) answered(lineage wire.Lineage, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !ok {
		s.introduced = 0
	} else if len(lineage) > 1 {
		s.introduced = lineage[0].Writer
	}
}
