package hub

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

const (
	// gathering is how long notes wait to share a commit.
	gathering = time.Second
	// contactStep is how often a following edge's pushes move its last contact.
	contactStep  = time.Minute
	flushTimeout = 10 * time.Second
)

// visits gathers notes on edges and stores them together, so that a thousand
// edges cost one commit a second. A note that a crash loses only leaves an edge
// looking further behind than it is.
type visits struct {
	store *store.Store
	log   *slog.Logger

	flushing sync.Mutex // keeps notes in order

	mu    sync.Mutex
	notes []note
	timer *time.Timer
	// contacted holds the cursors of the edges that have arrived since contactedSince.
	contacted      map[string]bool
	contactedSince time.Time
}

// A note is a change to the stored visits.
type note func(*revision) error

func newVisits(st *store.Store, log *slog.Logger) *visits {
	return &visits{store: st, log: log, contacted: map[string]bool{}}
}

// ancestry returns the caller's lineage, followed by the zero counter, which any store descends from.
func (x *exchange) ancestry() []record.Counter {
	return append(slices.Clip(x.hello.Lineage), record.Counter{})
}

// arrive records the request itself.
func (x *exchange) arrive(remote string) {
	hello, ancestry, now := &x.hello, x.ancestry(), time.Now()
	x.cursor = visitCursor(x.grant.Name, ancestry[0].Writer)
	onlyPushes := hello.Follow && hello.Heartbeat() == 0
	switch due := x.hub.visits.contactDue(x.cursor, now); {
	case len(hello.Lineage) == 0 && hello.Survey: // a store that has never synced is owed nothing yet
		return
	case len(hello.Lineage) <= 1 && onlyPushes && !due:
		return
	}
	grant, identity, discovers, offset := x.grant, hello.Identity, hello.Discover, feed.Offset(hello.Clock, now)
	address, _, _ := net.SplitHostPort(remote)
	x.hub.visits.add(func(r *revision) error {
		v, err := r.succeed(grant.Name, ancestry)
		if err != nil {
			return err
		}
		v.Identity, v.Issued, v.Address, v.At, v.Skew.ClockSeconds = identity, grant.CreatedAt, address, now.UTC(), offset
		if !onlyPushes {
			v.Discovers = discovers
		}
		return nil
	})
}

// note changes the caller's visit, unless a successor has taken it over.
func (x *exchange) note(change func(*visit)) {
	cursor := x.cursor
	x.hub.visits.add(func(r *revision) error {
		v, err := r.load(cursor)
		if v != nil {
			change(v)
			r.changed[cursor] = v
		}
		return err
	})
}

func (vs *visits) contactDue(cursor string, now time.Time) bool {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if now.Sub(vs.contactedSince) >= contactStep {
		clear(vs.contacted)
		vs.contactedSince = now
	}
	due := !vs.contacted[cursor]
	vs.contacted[cursor] = true
	return due
}

func (vs *visits) add(n note) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if vs.notes == nil {
		vs.timer = time.AfterFunc(gathering, func() { vs.flush(context.Background()) })
	}
	vs.notes = append(vs.notes, n)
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
	if err := vs.store.Update(ctx, edgesCollection, func(tx *store.Tx) error { return revise(tx, notes) }); err != nil {
		vs.log.Warn("cannot record the edges' progress", "error", err)
	}
}
