package peer

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// A checkpoint is a link's stored state in one collection. It is valid on its
// own, so of two processes that sync with one peer, either may overwrite the
// other's. Its slices are replaced, never changed in place.
type checkpoint struct {
	// Seen holds, for each epoch, the furthest position of the peer's log that
	// either cursor relies on.
	Seen []store.Position `json:"seen,omitempty"`
	// Pull is in the peer's log, and Push in this node's.
	Pull     feed.Reader   `json:"pull,omitzero"`
	Push     feed.Reader   `json:"push,omitzero"`
	Withheld feed.Withheld `json:"withheld,omitzero"`
}

func cursorPrefix(key string) string     { return "peer/" + key + "/" }
func checkpointCursor(key string) string { return cursorPrefix(key) + "checkpoint" }

// refusedPrefix starts the names of the cursors that hold why records, by id,
// did not get through.
func refusedPrefix(key string, direction config.Direction) string {
	return cursorPrefix(key) + "refused/" + string(direction) + "/"
}

func loadCheckpoint(snap *store.Snapshot, key string) (c checkpoint, err error) {
	stored, err := snap.Cursor(checkpointCursor(key))
	if stored == nil {
		return c, err
	}
	if err := json.Unmarshal(stored, &c); err != nil {
		return c, fmt.Errorf("a peer's checkpoint is damaged: %w", err)
	}
	if known, err := snap.Knows(c.Push.After); !known {
		return checkpoint{}, err
	}
	return c, nil
}

func loadRefused(snap *store.Snapshot, key string, direction config.Direction) (map[string]string, error) {
	reasons, prefix := map[string]string{}, refusedPrefix(key, direction)
	for cursor, err := range snap.Cursors(store.Range{Prefix: prefix}) {
		if err != nil {
			return nil, err
		}
		reasons[strings.TrimPrefix(cursor.Name, prefix)] = string(cursor.Value)
	}
	return reasons, nil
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

func aim(leg *feed.Reader, scope auth.Scope) {
	if !leg.Scope.Covers(scope) {
		leg.After = store.Position{}
	}
	if !scope.Empty() {
		leg.Scope = scope
	}
}

func advance(leg *feed.Reader, through store.Position) {
	if through.Seq > leg.After.Seq {
		leg.After = through
	}
}

// mark notes that the entries with a tag, up to seq, need not go along a leg.
// Forgetting an old mark costs at most an echo.
func mark(leg *feed.Reader, tag uint64, seq int64) {
	others := slices.DeleteFunc(slices.Clone(leg.Skip), func(m wire.Mark) bool { return m.Tag == tag })
	leg.Skip = append(others[max(0, len(others)-wire.MaxMarks+1):], wire.Mark{Tag: tag, Through: seq})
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
