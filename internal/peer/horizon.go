package peer

import (
	"context"
	"errors"
	"time"

	"github.com/syncline/syncline/internal/peer/checksum"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// errPeerPruned restarts a comparison that began without the peer's horizon.
var errPeerPruned = errors.New("the peer has pruned records")

// learnHorizon asks what the peer has pruned, of the writers whose records are here.
func (c *comparison) learnHorizon(ctx context.Context) error {
	question := checksum.Question{Collection: c.collection, Prefixes: c.scope, Writers: map[record.Writer]bool{}}
	err := c.link.store.View(ctx, c.collection, func(snap *store.Snapshot) error {
		for _, prefix := range c.scope {
			for entry, err := range snap.Scan(store.Range{Prefix: prefix}) {
				if err != nil {
					return err
				}
				for _, version := range entry.Versions {
					question.Writers[version.Writer()] = true
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	answer, err := c.link.question(ctx, question)
	c.theirs, c.learned = answer.Horizon, true
	return err
}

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
