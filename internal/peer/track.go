package peer

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/store"
)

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
	// fault is why the collection cannot go on. The next plan leaves it out.
	fault error
	// warned says that pruned records have been reported since the push last started over.
	warned bool
}

func loadTrack(ctx context.Context, st *store.Store, key, name string) (*track, error) {
	t := &track{route: route{name: name}, store: st, key: key, tag: newTag(), savedAt: time.Now()}
	err := st.View(ctx, name, func(snap *store.Snapshot) error {
		var errs [3]error
		t.own = snap.Head()
		t.state, errs[0] = loadCheckpoint(snap, key)
		t.outgoing, errs[1] = loadAside(snap, asideList(st, key, name, config.Push))
		t.incoming, errs[2] = loadAside(snap, asideList(st, key, name, config.Pull))
		return cmp.Or(errs[:]...)
	})
	return t, err
}

func (t *track) aim(r route) {
	t.route = r
	t.state.aim(r)
}

func (t *track) startOver() {
	t.state, t.tag, t.lost, t.warned, t.unsaved = checkpoint{}, newTag(), false, false, true
}

// failed takes a failure of the store, and needs the track's lock. It returns
// errReplan if the next plan can deal with the failure.
func (t *track) failed(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, job.ErrSetBack):
		t.stale = true
	case feed.IsCollectionFault(ctx, err):
		t.stale, t.fault = true, err
	default:
		return err
	}
	return errReplan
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
	t.locked(func() { unsaved = t.unsaved })
	if !unsaved {
		return nil
	}
	return t.commit(ctx, outcome{}, unchanged)
}

func unchanged(*store.Tx, *checkpoint) error { return nil }

// commit stores the changed state, the outcome and what change writes, together.
// If the refused records find no room in their list, it stores nothing.
func (t *track) commit(ctx context.Context, o outcome, change func(*store.Tx, *checkpoint) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stale {
		return errReplan
	}
	next, changes, begun := t.state, o.changes(), false
	var head store.Position
	err := t.store.Update(ctx, t.name, func(tx *store.Tx) error {
		begun = true
		if err := job.CheckPositions(tx, t.own); err != nil {
			return err
		}
		if err := change(tx, &next); err != nil {
			return err
		}
		if len(changes) > 0 {
			if _, err := o.aside.list.Set(ctx, tx, changes...); err != nil {
				return err
			}
		}
		head = tx.Head()
		return job.Save(tx, checkpointCursor(t.key), next)
	})
	if err != nil {
		// A commit that failed may have happened, so only the store knows the state.
		t.stale = begun
		return t.failed(ctx, err)
	}
	t.state, t.own, t.unsaved, t.savedAt = next, head, false, time.Now()
	for _, item := range changes {
		if item.Note == nil {
			delete(o.aside.reasons, item.ID)
		} else {
			o.aside.reasons[item.ID] = string(item.Note)
		}
	}
	return nil
}
