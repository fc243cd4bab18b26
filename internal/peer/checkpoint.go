package peer

import (
	"slices"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// A checkpoint is a link's stored state in one collection. It is valid on its
// own, so of two processes that sync with one peer, either may overwrite the
// other's. Its slices are replaced, never changed in place.
type checkpoint struct {
	// Seen has, for each epoch, the furthest position of the peer's log that
	// either cursor relies on.
	Seen []store.Position `json:"seen,omitempty"`
	// Pull is in the peer's log, and Push in this node's.
	Pull     feed.Reader   `json:"pull,omitzero"`
	Push     feed.Reader   `json:"push,omitzero"`
	Withheld feed.Withheld `json:"withheld,omitzero"`
}

func cursorPrefix(key string) string     { return "peer/" + key + "/" }
func checkpointCursor(key string) string { return cursorPrefix(key) + "checkpoint" }

// loadCheckpoint returns the zero checkpoint if this node's log has been set back behind it.
func loadCheckpoint(snap *store.Snapshot, key string) (checkpoint, error) {
	c, err := job.Load[checkpoint](snap, checkpointCursor(key))
	if err != nil {
		return c, err
	}
	if known, err := snap.Knows(c.Push.After); !known {
		return checkpoint{}, err
	}
	return c, nil
}

// aim starts a direction over if its scope has widened. One that is switched
// off keeps its place.
func (c *checkpoint) aim(r route) {
	if !c.Push.Scope.Covers(r.push) {
		c.Withheld = feed.Withheld{}
	}
	aim(&c.Pull, r.pull)
	aim(&c.Push, r.push)
}

func aim(reader *feed.Reader, scope auth.Scope) {
	if !reader.Scope.Covers(scope) {
		reader.After = store.Position{}
	}
	if !scope.Empty() {
		reader.Scope = scope
	}
}

func advance(reader *feed.Reader, through store.Position) {
	if through.Seq > reader.After.Seq {
		reader.After = through
	}
}

// mark notes that the entries with a tag, up to seq, need not be sent to a reader.
// Forgetting an old mark costs at most an echo.
func mark(reader *feed.Reader, tag uint64, seq int64) {
	others := slices.DeleteFunc(slices.Clone(reader.Skip), func(m wire.Mark) bool { return m.Tag == tag })
	reader.Skip = append(others[max(0, len(others)-wire.MaxMarks+1):], wire.Mark{Tag: tag, Through: seq})
}

// covers reports whether a log that knows p must also know other.
func covers(p, other store.Position) bool { return p.Epoch == other.Epoch && p.Head >= other.Head }

func (c *checkpoint) see(p store.Position) {
	if p.Head > 0 && !slices.ContainsFunc(c.Seen, func(seen store.Position) bool { return covers(seen, p) }) {
		p.Seq = p.Head
		c.Seen = append(without(c.Seen, p), p)
	}
}

// without returns the positions that none of others covers.
func without(positions []store.Position, others ...store.Position) []store.Position {
	return slices.DeleteFunc(slices.Clone(positions), func(p store.Position) bool {
		return slices.ContainsFunc(others, func(other store.Position) bool { return covers(other, p) })
	})
}
