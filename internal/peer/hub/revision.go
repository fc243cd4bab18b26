package hub

import (
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// A revision is one transaction on the stored states.
type revision struct {
	tx *store.Tx
	// changed has states by their cursor, and nil for one that is dropped.
	changed map[string]*edgeState
}

func revise(tx *store.Tx, notes []note) error {
	r := &revision{tx: tx, changed: map[string]*edgeState{}}
	for _, apply := range notes {
		if err := apply(r); err != nil {
			return err
		}
	}
	for cursor, v := range r.changed {
		if v == nil {
			tx.SetCursor(cursor, nil)
		} else if err := job.Save(tx, cursor, v); err != nil {
			return err
		}
	}
	return nil
}

// load returns nil if there is no such state.
func (r *revision) load(cursor string) (*edgeState, error) {
	if v, changed := r.changed[cursor]; changed {
		return v, nil
	}
	return job.Load[*edgeState](r.tx, cursor)
}

// takeOver returns the state of the store with the given ancestry, for changing.
// It takes the place of each state that the store knows all of, as after a
// reboot. An edge's state that has come further belongs to another copy, and stays.
func (r *revision) takeOver(tokenName string, ancestry []record.Counter) (own *edgeState, _ error) {
	latest := ancestry[0]
	for _, ancestor := range ancestry {
		cursor := edgeCursor(tokenName, ancestor.Writer)
		switch v, err := r.load(cursor); {
		case err != nil:
			return nil, err
		case v == nil:
		case ancestor.Writer == latest.Writer:
			own, latest.Count = v, max(latest.Count, v.Latest.Count)
		case v.Latest.Count <= ancestor.Count:
			r.changed[cursor] = nil
			if own == nil {
				own, v.WaitsUntil = v, time.Time{}
			}
		}
	}
	if own == nil {
		own = &edgeState{}
	}
	own.Latest, r.changed[edgeCursor(tokenName, latest.Writer)] = latest, own
	return own, nil
}
