package sink

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// stateCollection holds, for each sink, its orders as the record NAME, its
// state as the cursor state/NAME, and a cursor aside/NAME/ID for each record
// that is set aside.
const stateCollection = "_sinks"

// maxAhead bounds a checkpoint. A record dropped from its list is sent twice.
const maxAhead = 50

// checkpoint says how far a sink has come. A transactional destination keeps
// the one that counts, and the store a copy.
type checkpoint struct {
	Scope    string         `json:"scope"`
	Position store.Position `json:"position"`
	// Replay is the last replay order that Position reflects.
	Replay int64 `json:"replay,omitempty"`
	// Refusals is state.Refusals at the time.
	Refusals int64 `json:"refusals,omitempty"`
	// Ahead lists records past Position that were delivered out of turn.
	Ahead []delivered `json:"ahead,omitempty"`
}

type delivered struct {
	ID  string `json:"id"`
	Seq int64  `json:"seq"`
}

// covers reports whether this or a newer version of the record went out of turn.
func (c *checkpoint) covers(m Message) bool {
	return slices.ContainsFunc(c.Ahead, func(d delivered) bool { return d.Seq >= m.Seq && d.ID == m.ID })
}

// addAhead notes a record that went out of turn, read from the snapshot that seen is in.
func (c *checkpoint) addAhead(m Message, seen store.Position) {
	c.Ahead = append(c.Ahead[max(0, len(c.Ahead)-maxAhead+1):], delivered{ID: m.ID, Seq: m.Seq})
	c.Position.Epoch, c.Position.Head = seen.Epoch, seen.Head
}

// advance keeps the newest head seen, since a store that lacks it has been set back.
func (c *checkpoint) advance(to store.Position) {
	if c.Position.Seq = to.Seq; to.Head >= c.Position.Head {
		c.Position = to
	}
	c.Ahead = slices.DeleteFunc(slices.Clone(c.Ahead), func(d delivered) bool { return d.Seq <= to.Seq })
}

type state struct {
	Stream     string     `json:"stream"`
	Checkpoint checkpoint `json:"checkpoint"`
	// Until is where the batch in flight ends, so that it is repeated as it was.
	Until int64 `json:"until,omitempty"`
	// Retry is the last retry order carried out.
	Retry int64 `json:"retry,omitempty"`

	// Aside counts the records set aside now, Refusals all that ever were, and
	// Streak those since the destination last accepted one.
	Aside    int64 `json:"aside,omitempty"`
	Refusals int64 `json:"refusals,omitempty"`
	Streak   int   `json:"streak,omitempty"`

	Delivered   int64     `json:"delivered,omitempty"`
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	// Failures counts the attempts that failed, ever.
	Failures     int64     `json:"failures,omitempty"`
	LastError    string    `json:"lastError,omitempty"`
	LastErrorAt  time.Time `json:"lastErrorAt,omitzero"`
	FailingSince time.Time `json:"failingSince,omitzero"`
}

// reader is a snapshot or a transaction of stateCollection.
type reader interface {
	Get(ids ...string) ([]store.Entry, error)
	Cursor(name string) ([]byte, error)
}

func (s *Sink) stateCursor() string { return "state/" + s.Name }

func (s *Sink) readState(from reader) (st state, o orders, err error) {
	encoded, err := from.Cursor(s.stateCursor())
	if err != nil {
		return st, o, err
	}
	entries, err := from.Get(s.Name)
	if err == nil {
		err = decode(encoded, &st)
	}
	if err == nil {
		err = decode(entries[0].Data(), &o)
	}
	return st, o, err
}

func (s *Sink) loadState(ctx context.Context) (st state, o orders, err error) {
	err = s.store.View(ctx, stateCollection, func(snap *store.Snapshot) error {
		st, o, err = s.readState(snap)
		return err
	})
	return st, o, err
}

// editState changes the state in a transaction, and returns what it became.
func (s *Sink) editState(ctx context.Context, edit func(*store.Tx, *state) error) (st state, err error) {
	err = s.store.Update(ctx, stateCollection, func(tx *store.Tx) error {
		if st, _, err = s.readState(tx); err != nil {
			return err
		}
		before := encode(st)
		if err := edit(tx, &st); err != nil {
			return err
		}
		if after := encode(st); !slices.Equal(before, after) {
			tx.SetCursor(s.stateCursor(), after)
		}
		return nil
	})
	return st, err
}

func encode[T state | checkpoint | orders | Aside](value T) []byte {
	encoded, _ := json.Marshal(value) // these types always encode
	return encoded
}

// decode leaves into as it is when nothing was stored.
func decode[T state | checkpoint | orders | Aside](encoded []byte, into *T) error {
	if len(encoded) == 0 {
		return nil
	}
	if err := json.Unmarshal(encoded, into); err != nil {
		return fmt.Errorf("the sink's stored state is damaged: %w", err)
	}
	return nil
}
