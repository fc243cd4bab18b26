package hub

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/job"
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

// A recorder gathers notes on edges and stores them together, so that a thousand
// edges cost one commit a second. A note that a crash or a failed commit loses only
// leaves an edge looking further behind than it is.
type recorder struct {
	store *store.Store
	saver *job.Saver

	mu    sync.Mutex
	notes []note
	// contacted has the cursors of the edges that have arrived since contactedSince.
	contacted      map[string]bool
	contactedSince time.Time
}

// A note is a change to the edges' stored states.
type note func(*revision) error

func newRecorder(st *store.Store, log *slog.Logger) *recorder {
	r := &recorder{store: st, contacted: map[string]bool{}}
	r.saver = job.NewSaver(context.Background(), log.With("job", "hub"), r.save)
	return r
}

// ancestry returns the caller's lineage, followed by the zero counter, which any store descends from.
func (x *exchange) ancestry() []record.Counter {
	return append(slices.Clip(x.hello.Lineage), record.Counter{})
}

// arrive records the request itself.
func (x *exchange) arrive(remote string) {
	hello, ancestry, now := &x.hello, x.ancestry(), time.Now()
	x.cursor = edgeCursor(x.grant.Name, ancestry[0].Writer)
	onlyPushes := hello.Follow && hello.Heartbeat() == 0
	switch due := x.hub.recorder.contactDue(x.cursor, now); {
	case len(hello.Lineage) == 0 && hello.Survey: // a store that has never synced is owed nothing yet
		return
	case len(hello.Lineage) <= 1 && onlyPushes && !due:
		return
	}
	grant, identity, discovers, offset := x.grant, hello.Identity, hello.Discover, feed.Offset(hello.Clock, now)
	address, _, _ := net.SplitHostPort(remote)
	x.hub.recorder.add(func(r *revision) error {
		v, err := r.takeOver(grant.Name, ancestry)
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

// note changes the caller's state, unless a successor has taken it over.
func (x *exchange) note(change func(*edgeState)) {
	cursor := x.cursor
	x.hub.recorder.add(func(r *revision) error {
		v, err := r.load(cursor)
		if v != nil {
			change(v)
			r.changed[cursor] = v
		}
		return err
	})
}

func (r *recorder) contactDue(cursor string, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.contactedSince) >= contactStep {
		clear(r.contacted)
		r.contactedSince = now
	}
	due := !r.contacted[cursor]
	r.contacted[cursor] = true
	return due
}

func (r *recorder) add(n note) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = append(r.notes, n)
	r.saver.Within(gathering)
}

// flush stores the notes so far. A failure is logged, and is no reason to fail an exchange.
func (r *recorder) flush(ctx context.Context) {
	// The notes are other callers' too, so they outlast this one.
	_ = r.saver.Flush(context.WithoutCancel(ctx))
}

func (r *recorder) save(ctx context.Context) error {
	r.mu.Lock()
	notes := r.notes
	r.notes = nil
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	return r.store.Update(ctx, edgesCollection, func(tx *store.Tx) error { return revise(tx, notes) })
}
