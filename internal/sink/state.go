package sink

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// stateCollection has the orders, the state and the set-aside list of each sink.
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

// addAhead notes a record that went out of turn. Seen is a position in the snapshot that had it.
func (c *checkpoint) addAhead(m Message, seen store.Position) {
	c.Ahead = append(c.Ahead[max(0, len(c.Ahead)-maxAhead+1):], delivered{ID: m.ID, Seq: m.Seq})
	c.Position.Epoch, c.Position.Head = seen.Epoch, seen.Head
}

// advance moves the position. It keeps the newest head seen, by which a restore is noticed.
func (c *checkpoint) advance(to store.Position) {
	c.Position.Seq = to.Seq
	if to.Head >= c.Position.Head {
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

	// Refusals counts the records ever set aside, and Streak those since the
	// destination last accepted one.
	Refusals int64 `json:"refusals,omitempty"`
	Streak   int   `json:"streak,omitempty"`

	Delivered int64 `json:"delivered,omitempty"`
	job.Health
}

func (s *Sink) stateCursor() string { return "state/" + s.Name }

// A summary is what one snapshot of stateCollection says of a sink.
type summary struct {
	state
	orders orders
	aside  job.AsideTotals
}

func (s *Sink) load(ctx context.Context) (summary, error) {
	return store.Query(ctx, s.store, stateCollection, func(snap *store.Snapshot) (st summary, _ error) {
		var errs [3]error
		st.state, errs[0] = job.Load[state](snap, s.stateCursor())
		st.orders, errs[1] = s.orders.In(snap)
		st.aside, errs[2] = s.aside.Totals(snap)
		return st, cmp.Or(errs[:]...)
	})
}

func encode[T checkpoint | Aside](value T) []byte {
	encoded, _ := json.Marshal(value) // These types always encode.
	return encoded
}
