package hub

import (
	"encoding/json"
	"time"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// A revision is one transaction on the stored visits.
type revision struct {
	tx *store.Tx
	// changed holds visits by their cursor; nil for one that is dropped.
	changed map[string]*visit
}

func revise(tx *store.Tx, notes []note) error {
	r := &revision{tx: tx, changed: map[string]*visit{}}
	for _, apply := range notes {
		if err := apply(r); err != nil {
			return err
		}
	}
	for cursor, v := range r.changed {
		if v == nil {
			tx.SetCursor(cursor, nil)
			continue
		}
		encoded, err := json.Marshal(v)
		if err != nil {
			return err
		}
		tx.SetCursor(cursor, encoded)
	}
	return nil
}

// load returns nil if there is no such visit.
func (r *revision) load(cursor string) (*visit, error) {
	if v, changed := r.changed[cursor]; changed {
		return v, nil
	}
	stored, err := r.tx.Cursor(cursor)
	if stored == nil {
		return nil, err
	}
	v, err := decodeVisit(cursor, stored)
	return &v, err
}

// succeed returns the visit of the store with the given ancestry, for changing.
// It takes the place of each visit that the store knows all of, as after a
// reboot. A visit that has come further belongs to another copy, and stays.
func (r *revision) succeed(tokenName string, ancestry []record.Counter) (own *visit, _ error) {
	latest := ancestry[0]
	for _, ancestor := range ancestry {
		cursor := visitCursor(tokenName, ancestor.Writer)
		switch v, err := r.load(cursor); {
		case err != nil:
			return nil, err
		case v == nil:
		case ancestor.Writer == latest.Writer:
			own, latest.Count = v, max(latest.Count, v.Latest.Count)
		case v.Latest.Count <= ancestor.Count:
			if r.changed[cursor] = nil; own == nil {
				own, v.HeldUntil = v, time.Time{}
			}
		}
	}
	if own == nil {
		own = &visit{}
	}
	own.Latest, r.changed[visitCursor(tokenName, latest.Writer)] = latest, own
	return own, nil
}
