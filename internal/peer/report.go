package peer

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/store"
)

// A Report says what one sync did.
type Report struct {
	Peer        string  `json:"peer"`
	Collections []Moved `json:"collections"`
	// Refused lists every record that is still set aside.
	Refused []Refusal `json:"refused"`
	// Denied says what was asked for by name and is not allowed by the token.
	Denied []string `json:"denied,omitempty"`
	// Stopped says why collections were left out.
	Stopped map[string]string `json:"stopped,omitempty"`
	Skew    feed.Skew         `json:"skew,omitzero"`
	Traffic
}

// Moved counts the records of one collection that crossed the link.
type Moved struct {
	Name string `json:"name"`
	// Push and Pull are the id prefixes that go each way; none if that way is off.
	Push     auth.Scope `json:"push"`
	Pull     auth.Scope `json:"pull"`
	Sent     int        `json:"sent"`
	Received int        `json:"received"`
	// New counts the received records that this node did not have in that state.
	New int `json:"new"`
	// Refilled says that the peer had been set back, so everything was exchanged again.
	Refilled bool          `json:"refilled,omitempty"`
	Withheld feed.Withheld `json:"withheld,omitzero"`
	// PrunedHere is what a push from the start could no longer send. PrunedThere is
	// when the peer stored the latest record that it may have been unable to.
	PrunedHere  store.Pruned `json:"prunedHere,omitzero"`
	PrunedThere time.Time    `json:"prunedThere,omitzero"`
}

// A Refusal is a record that is set aside until its receiver takes it.
type Refusal struct {
	Collection string           `json:"collection"`
	ID         string           `json:"id"`
	Direction  config.Direction `json:"direction"`
	Reason     string           `json:"reason"`
}

// Traffic counts requests and the bytes of their bodies.
type Traffic struct {
	Requests      int64 `json:"requests"`
	BytesSent     int64 `json:"bytesSent"`
	BytesReceived int64 `json:"bytesReceived"`
}

// Complete reports whether everything that was selected got through.
func (r *Report) Complete() bool { return len(r.Refused)+len(r.Denied)+len(r.Stopped) == 0 }

// counters count a run's work as it goes.
type counters struct {
	requests, bytesSent, bytesReceived atomic.Int64
	// gains counts the records that each loop has settled, refused ones too.
	gains    [loops]atomic.Int64
	compared atomic.Int64

	mu    sync.Mutex
	moved map[string]Moved
}

func (c *counters) update(collection string, change func(*Moved)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.moved == nil {
		c.moved = map[string]Moved{}
	}
	moved := c.moved[collection]
	change(&moved)
	c.moved[collection] = moved
}

func (c *counters) allGains() int64 { return c.gains[pulling].Load() + c.gains[pushing].Load() }

// take returns the counts since the last call.
func (c *counters) take() (map[string]Moved, Traffic) {
	c.mu.Lock()
	defer c.mu.Unlock()
	moved := c.moved
	c.moved = nil
	return moved, Traffic{
		Requests:      c.requests.Swap(0),
		BytesSent:     c.bytesSent.Swap(0),
		BytesReceived: c.bytesReceived.Swap(0),
	}
}

// Progress returns how many records the present run has sent and received.
func (l *Link) Progress() (sent, received int) {
	l.counts.mu.Lock()
	defer l.counts.mu.Unlock()
	for _, moved := range l.counts.moved {
		sent, received = sent+moved.Sent, received+moved.Received
	}
	return sent, received
}

// Compared returns how many records Verify has summed.
func (l *Link) Compared() int64 { return l.counts.compared.Load() }

// report ends a run. No request may be in flight.
func (l *Link) report() *Report {
	moved, traffic := l.counts.take()
	p := l.state.read()
	report := &Report{
		Peer:        p.label(),
		Collections: []Moved{},
		Refused:     []Refusal{},
		Denied:      p.Denied,
		Stopped:     p.Stopped,
		Skew:        l.state.skew,
		Traffic:     traffic,
	}
	l.state.skew = feed.Skew{}
	for _, t := range l.tracks {
		if t.push.Empty() && t.pull.Empty() {
			continue
		}
		m := moved[t.name]
		m.Name, m.Push, m.Pull = t.name, append(auth.Scope{}, t.push...), append(auth.Scope{}, t.pull...)
		report.Collections, report.Refused = append(report.Collections, m), append(report.Refused, t.refusals()...)
	}
	return report
}
