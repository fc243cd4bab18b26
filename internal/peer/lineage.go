package peer

import (
	"context"

	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// selfRecord, in peersCollection, is the record whose vector is the store's wire.Lineage.
const selfRecord = "self"

func lineageIn(self store.Entry) wire.Lineage { return wire.Lineage(self.Versions.Shown().Vector) }

// extendLineage sets this store apart from every copy that has been made of it so far.
func extendLineage(tx *store.Tx) (wire.Lineage, error) {
	if err := tx.Resolve(store.Change{ID: selfRecord, Data: record.Data(`{}`)}); err != nil {
		return nil, err
	}
	entries, err := tx.Get(selfRecord)
	if err != nil {
		return nil, err
	}
	return lineageIn(entries[0]), nil
}

// begin starts a run that moves records. A store that takes no writes goes on
// under the lineage that it has, since pushing is what frees its space.
func (j *journal) begin(ctx context.Context) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.commit(ctx, nil); err != nil {
		j.log.Debug("cannot extend the lineage", "error", err)
	}
}

// introduction returns as much of the lineage as the peer needs.
func (j *journal) introduction() wire.Lineage {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.lineage) > 0 && j.lineage[0].Writer == j.introduced {
		return j.lineage[:1]
	}
	return j.lineage
}

// answered notes whether a request with the lineage got through. After one that
// did not, the peer may have crashed or been restored, and so have forgotten it.
func (j *journal) answered(lineage wire.Lineage, ok bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !ok {
		j.introduced = 0
	} else if len(lineage) > 1 {
		j.introduced = lineage[0].Writer
	}
}
