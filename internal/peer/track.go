package peer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// idleSave is how long progress that moved no record may stay in memory alone.
const idleSave = 15 * time.Minute

// A track is one collection on a link.
type track struct {
	route
	store *store.Store
	key   string
	// tag marks the records pulled since the peer was last found set back.
	tag uint64

	// mu is held across commits, so that no cursor passes a pulled record
	// before the state knows which position of the peer's log it came from.
	mu       sync.Mutex
	state    checkpoint
	unsaved  bool
	savedAt  time.Time
	outgoing setAside
	incoming setAside
	// own is the furthest position of this node's log that the state relies on.
	own store.Position
	// lost says that the peer's log has been set back, and stale that this
	// node's may have been. The next plan deals with both.
	lost, stale bool
	// warned says that pruned records have been reported since the push last started over.
	warned bool
}

// setAside holds the records that did not get through in one direction.
type setAside struct {
	direction config.Direction
	reasons   map[string]string
	// due lists the ids to try next.
	due []string
}

func loadTrack(ctx context.Context, st *store.Store, key, name string) (*track, error) {
	t := &track{route: route{name: name}, store: st, key: key, tag: newTag(), savedAt: time.Now()}
	t.outgoing.direction, t.incoming.direction = config.Push, config.Pull
	err := st.View(ctx, name, func(snap *store.Snapshot) error {
		var errs [3]error
		t.own = snap.Head()
		t.state, errs[0] = loadCheckpoint(snap, key)
		t.outgoing.reasons, errs[1] = loadRefused(snap, key, config.Push)
		t.incoming.reasons, errs[2] = loadRefused(snap, key, config.Pull)
		return cmp.Or(errs[:]...)
	})
	t.retry()
	return t, err
}

func (t *track) aim(r route) {
	t.route = r
	t.state.aim(r)
}

func (t *track) startOver() {
	t.state, t.tag, t.lost, t.warned, t.unsaved = checkpoint{}, newTag(), false, false, true
}

// retry makes every refused record due. No request may be in flight.
func (t *track) retry() {
	for _, aside := range []*setAside{&t.outgoing, &t.incoming} {
		aside.due = slices.Sorted(maps.Keys(aside.reasons))
	}
}

// locked runs fn with the track to itself.
func (t *track) locked(fn func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fn()
}

// note makes a change that moved no record. It is saved only now and then,
// so that an idle link leaves the disk alone.
func (t *track) note(ctx context.Context, change func(*checkpoint)) error {
	var due bool
	t.locked(func() {
		change(&t.state)
		t.unsaved, due = true, time.Since(t.savedAt) >= idleSave
	})
	if due {
		return t.save(ctx)
	}
	return nil
}

func (t *track) save(ctx context.Context) error {
	var unsaved bool
	if t.locked(func() { unsaved = t.unsaved }); !unsaved {
		return nil
	}
	return t.commit(ctx, verdicts{}, unchanged)
}

func unchanged(*store.Tx, *checkpoint) error { return nil }

// verdicts say what became of records that were tried in one direction.
type verdicts struct {
	aside   *setAside
	tried   []string
	refused []wire.Refusal
}

// changes returns the new reason for each id whose standing changes; none if it got through.
func (v verdicts) changes() map[string]string {
	changes := map[string]string{}
	for _, id := range v.tried {
		if v.aside.reasons[id] != "" {
			changes[id] = ""
		}
	}
	for _, refusal := range v.refused {
		changes[refusal.ID] = cmp.Or(refusal.Reason, "no reason was given")
	}
	return changes
}

// commit stores the changed state, the verdicts and what change writes, together.
func (t *track) commit(ctx context.Context, v verdicts, change func(*store.Tx, *checkpoint) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stale {
		return errReplan
	}
	next, changes, begun := t.state, v.changes(), false
	var head store.Position
	err := t.store.Update(ctx, t.name, func(tx *store.Tx) error {
		begun = true
		if err := feed.Verify(tx, t.own); err != nil {
			return err
		}
		if err := change(tx, &next); err != nil {
			return err
		}
		for id, reason := range changes {
			tx.SetCursor(refusedPrefix(t.key, v.aside.direction)+id, []byte(reason))
		}
		encoded, err := json.Marshal(next)
		tx.SetCursor(checkpointCursor(t.key), encoded)
		head = tx.Head()
		return err
	})
	// A commit that failed may have happened, so only the store knows the state.
	if t.stale = err != nil && begun; errors.Is(err, feed.ErrLost) {
		return errReplan
	} else if err != nil {
		return err
	}
	t.state, t.own, t.unsaved, t.savedAt = next, head, false, time.Now()
	for id, reason := range changes {
		if v.aside.reasons[id] = reason; reason == "" {
			delete(v.aside.reasons, id)
		}
	}
	return nil
}

// refusals lists what is set aside in the directions that are switched on.
func (t *track) refusals() (all []Refusal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := func(aside setAside) {
		for _, id := range slices.Sorted(maps.Keys(aside.reasons)) {
			all = append(all, Refusal{Collection: t.name, ID: id, Direction: aside.direction, Reason: aside.reasons[id]})
		}
	}
	if !t.push.Empty() {
		list(t.outgoing)
	}
	if !t.pull.Empty() {
		list(t.incoming)
	}
	return all
}
