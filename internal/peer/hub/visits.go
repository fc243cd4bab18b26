package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// edgesCollection has a cursor for each token that has synced, which holds a visit.
const edgesCollection = "_edges"

const (
	// gathering is how long notes wait to share a commit.
	gathering = time.Second
	// contactStep is how often a following edge's pushes move its last contact.
	contactStep  = time.Minute
	flushTimeout = 10 * time.Second
)

// A visit is what is stored of one edge.
type visit struct {
	wire.Identity
	Address string    `json:"address"`
	At      time.Time `json:"at"`
	// HeldUntil is when the reply that the edge waits on will end at the latest.
	HeldUntil time.Time `json:"heldUntil,omitzero"`
	// Terms is the digest of the grant under which the edge last showed what it pulls.
	Terms string `json:"terms,omitempty"`
	// Discovers says that the edge pulls every collection that it may read.
	Discovers bool               `json:"discovers,omitempty"`
	Skew      feed.Skew          `json:"skew,omitzero"`
	Receipts  map[string]receipt `json:"receipts,omitempty"`
}

// A receipt is how far an edge has acknowledged a collection.
type receipt struct {
	feed.Reader
	// At is when the position last moved.
	At      time.Time `json:"at"`
	Refused int       `json:"refused,omitempty"`
}

func (v *visit) acknowledge(collection string, r receipt) {
	if v.Receipts == nil {
		v.Receipts = map[string]receipt{}
	}
	if before, ok := v.Receipts[collection]; ok && before.After.Seq == r.After.Seq {
		r.At = before.At
	}
	v.Receipts[collection] = r
}

func decodeVisit(name string, stored []byte) (v visit, err error) {
	if stored != nil {
		if err := json.Unmarshal(stored, &v); err != nil {
			return v, fmt.Errorf("the record of edge %q is damaged: %w", name, err)
		}
	}
	return v, nil
}

// visits gathers notes on edges and stores them together, so that a thousand
// edges cost one commit a second. A note that a crash loses only leaves an edge
// looking further behind than it is.
type visits struct {
	store *store.Store
	log   *slog.Logger

	flushing sync.Mutex // keeps notes in order

	mu       sync.Mutex
	notes    map[string][]func(*visit)
	timer    *time.Timer
	contacts map[string]time.Time
}

func newVisits(st *store.Store, log *slog.Logger) *visits {
	return &visits{store: st, log: log, contacts: map[string]time.Time{}}
}

func (vs *visits) arrive(name string, hello *wire.Hello, remote string) {
	now, onlyPushes := time.Now(), hello.Follow && hello.Heartbeat() == 0
	vs.mu.Lock()
	due := now.Sub(vs.contacts[name]) >= contactStep
	if due {
		vs.contacts[name] = now
	}
	vs.mu.Unlock()
	if onlyPushes && !due {
		return
	}
	identity, discovers, offset := hello.Identity, hello.Discover, feed.Offset(hello.Clock, now)
	address, _, _ := net.SplitHostPort(remote)
	vs.note(name, func(v *visit) {
		v.Identity, v.Address, v.At, v.Skew.ClockSeconds = identity, address, now.UTC(), offset
		if !onlyPushes {
			v.Discovers = discovers
		}
	})
}

func (vs *visits) note(name string, change func(*visit)) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if vs.notes == nil {
		vs.notes = map[string][]func(*visit){}
		vs.timer = time.AfterFunc(gathering, func() { vs.flush(context.Background()) })
	}
	vs.notes[name] = append(vs.notes[name], change)
}

// flush stores the notes so far. A failure is no reason to fail an exchange.
func (vs *visits) flush(ctx context.Context) {
	vs.flushing.Lock()
	defer vs.flushing.Unlock()
	vs.mu.Lock()
	notes := vs.notes
	if vs.notes = nil; notes != nil {
		vs.timer.Stop()
	}
	vs.mu.Unlock()
	if notes == nil {
		return
	}
	// The notes are other callers' too, so they outlast this one.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	if err := vs.store.Update(ctx, edgesCollection, func(tx *store.Tx) error { return apply(tx, notes) }); err != nil {
		vs.log.Warn("cannot record the edges' progress", "error", err)
	}
}

func apply(tx *store.Tx, notes map[string][]func(*visit)) error {
	for name, changes := range notes {
		stored, err := tx.Cursor(visitPrefix + name)
		if err != nil {
			return err
		}
		v, err := decodeVisit(name, stored)
		if err != nil {
			return err
		}
		for _, change := range changes {
			change(&v)
		}
		if stored, err = json.Marshal(v); err != nil {
			return err
		}
		tx.SetCursor(visitPrefix+name, stored)
	}
	return nil
}

const visitPrefix = "edge/"
