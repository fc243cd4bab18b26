package store

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/record"
)

// Tx is a write transaction on one collection, valid only inside the function
// that it is passed to. It reads its own writes. Each call is a round trip to
// the store, so pass records in batches. The transaction keeps the data that
// it is given: do not change it before Update returns.
type Tx struct {
	stage      *stage
	collection string
	rules      Rules
	intake     *intake
}

// Change is a write of one record.
type Change struct {
	ID string
	// Data is nil to delete.
	Data record.Data
	// UpdatedAt is now if left zero.
	UpdatedAt time.Time
}

// Incoming is a record's state on a peer.
type Incoming struct {
	ID       string
	Versions record.Set
}

// Outcome says what a write did to one record.
type Outcome uint8

// The outcomes of a write.
const (
	Unchanged Outcome = iota
	Created           // the id had neither a record nor a tombstone
	Updated
)

// Get returns an entry for each id; see Entry.Exists.
func (tx *Tx) Get(ids ...string) ([]Entry, error) { return tx.stage.get(ids) }

// Write applies users' changes in order. Each supersedes every version that
// this node holds, unless the record already shows that data.
func (tx *Tx) Write(changes ...Change) ([]Outcome, error) {
	return tx.change(changes, func(c Change, e *Entry) bool {
		if e.Data().Equal(c.Data) {
			return false
		}
		tx.supersede(e, c, e.Versions.Basis())
		return true
	})
}

// Observe is Write for rows fetched from elsewhere. Fetching a row again
// changes nothing, even if a user has edited or deleted its record since.
func (tx *Tx) Observe(changes ...Change) ([]Outcome, error) {
	return tx.change(changes, func(c Change, e *Entry) bool {
		if e.Versions.Reflects(c.Data) || !e.Exists() && c.Data == nil {
			return false
		}
		tx.supersede(e, c, 0)
		return true
	})
}

// Create writes only the ids that have neither a record nor a tombstone.
func (tx *Tx) Create(changes ...Change) ([]Outcome, error) {
	return tx.change(changes, func(c Change, e *Entry) bool {
		if e.Exists() || c.Data == nil {
			return false
		}
		tx.supersede(e, c, 0)
		return true
	})
}

// Resolve is a Write that always supersedes, and dismisses displaced versions.
func (tx *Tx) Resolve(change Change) error {
	_, err := tx.change([]Change{change}, func(c Change, e *Entry) bool {
		tx.supersede(e, c, e.Versions.Basis())
		e.Displaced = nil
		return true
	})
	return err
}

// Merge adds a peer's versions to this node's. A record that ends up exactly
// as the peer has it is tagged with from, so that it need not be sent back.
// One that this node has pruned, and that has not changed since, stays away.
// The caller vouches that the data has passed record.ParseData.
func (tx *Tx) Merge(from uint64, records ...Incoming) ([]Outcome, error) {
	ids, bytes := make([]string, len(records)), int64(0)
	for i, incoming := range records {
		ids[i] = incoming.ID
		for _, version := range incoming.Versions {
			if err := tx.rules.Check(incoming.ID, version.Data); err != nil {
				return nil, err
			}
			bytes += Weight(incoming.ID, version.Data)
		}
	}
	horizon, err := tx.horizonFor(records)
	err = cmp.Or(err, tx.intake.admit(bytes))
	if err != nil {
		return nil, err
	}
	return tx.stage.apply(ids, func(i int, e *Entry) bool {
		if !e.Exists() && horizon.Covers(records[i].Versions) {
			return false
		}
		merged := record.Merge(e.Versions, records[i].Versions)
		if merged.Equal(e.Versions) {
			return false
		}
		e.From = 0
		if !e.Exists() || merged.Equal(records[i].Versions) {
			e.From = from
		}
		e.Versions = merged
		return true
	})
}

// Forget drops records from this node without a tombstone or a log entry, so
// no peer hears of it. Watchers are not woken.
func (tx *Tx) Forget(ids ...string) error {
	return tx.stage.each(ids, func(_ int, e *Entry) bool {
		existed := e.Exists()
		*e = Entry{ID: e.ID}
		return existed
	})
}

// Cursor returns a cursor's value, or nil if it is not set.
func (tx *Tx) Cursor(name string) ([]byte, error) { return tx.stage.cursor(name) }

// SetCursor stores a value with this transaction. An empty value deletes the cursor.
func (tx *Tx) SetCursor(name string, value []byte) {
	if len(value) == 0 {
		value = nil
	}
	tx.stage.setCursor(name, value)
}

// Head returns the position after the newest entry, counting this
// transaction's writes so far.
func (tx *Tx) Head() Position { return tx.stage.state.head() }

// Knows is Snapshot.Knows.
func (tx *Tx) Knows(p Position) (bool, error) { return tx.stage.state.knows(p, tx.stage.cursor) }

// Now returns the time that this transaction's writes carry.
func (tx *Tx) Now() time.Time { return tx.stage.now }

func (tx *Tx) change(changes []Change, edit func(Change, *Entry) bool) ([]Outcome, error) {
	if err := tx.rules.Writable(tx.collection); err != nil && len(changes) > 0 {
		return nil, err
	}
	ids, bytes := make([]string, len(changes)), int64(0)
	for i, c := range changes {
		ids[i] = c.ID
		if err := tx.rules.Check(c.ID, c.Data); err != nil {
			return nil, err
		}
		if err := record.CheckTime(c.UpdatedAt); err != nil {
			return nil, &RecordError{ID: c.ID, Err: err}
		}
		if c.Data != nil && len(c.Data) == 0 {
			return nil, &RecordError{ID: c.ID, Err: errors.New("data is empty")}
		}
		bytes += Weight(c.ID, c.Data)
	}
	if err := tx.intake.admit(bytes); err != nil {
		return nil, err
	}
	return tx.stage.apply(ids, func(i int, e *Entry) bool { return edit(changes[i], e) })
}

func (tx *Tx) supersede(e *Entry, c Change, basis uint64) {
	if c.UpdatedAt.IsZero() {
		c.UpdatedAt = tx.stage.now
	}
	if losers := e.Versions.Losers(); losers != nil {
		e.Displaced = slices.Concat(e.Displaced, losers)
	}
	e.From = 0
	e.Versions = record.Set{{
		Vector:    e.Versions.Next(tx.stage.nextCounter()),
		UpdatedAt: c.UpdatedAt.UTC(),
		Priority:  tx.rules.Priority,
		Tie:       tx.rules.Tie,
		Basis:     basis,
		Data:      c.Data,
	}}
}
