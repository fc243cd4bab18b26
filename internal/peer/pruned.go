package peer

import (
	"context"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// notePruned says what a push from the start of the log can no longer send.
func (l *Link) notePruned(ctx context.Context, t *track) error {
	if t.push.Empty() || t.state.Push.After.Seq > 0 || t.warned {
		return nil
	}
	return l.store.View(ctx, t.name, func(snap *store.Snapshot) error {
		if pruned := snap.Stats().Pruned; pruned.Records > 0 {
			t.warned = true
			l.tally.update(t.name, func(m *Moved) { m.PrunedHere = pruned })
			if l.journal.following() {
				l.log.Warn("records that this node has pruned can no longer be sent", "collection", t.name, "records", pruned.Records, "through", pruned.Through)
			}
		}
		return nil
	})
}

func (l *Link) notePeerPruned(collection string, through time.Time) {
	l.tally.update(collection, func(m *Moved) { m.PrunedThere = through })
	if l.journal.following() {
		l.log.Warn("records that the peer has pruned can no longer be fetched", "collection", collection, "through", through)
	}
}
