// Package peer is the end of a link that dials. It keeps all of the link's
// state, in cursors that commit with the records, so the other end needs none.
//
// Two rules keep a link from losing anything. A cursor never passes a record
// that is not durable on the other side or refused by name. And each request
// names the positions of the peer's log that those cursors rely on, so a peer
// that has been set back is noticed, and both directions start over.
package peer

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// Settings say whom to sync with, and what.
type Settings struct {
	// Name is that of a configured peer, or else empty.
	Name  string
	URL   string
	Token config.Secret
	auth.DialOptions
	Selection Selection
	// Heartbeat is config.DefaultHeartbeat if left zero.
	Heartbeat time.Duration
	// Identity is this node's.
	Identity wire.Identity
	Log      *slog.Logger
}

// A Link syncs a store with one peer. Apart from Progress and Compared, use one method at a time.
type Link struct {
	settings Settings
	store    *store.Store
	remote   *auth.Endpoint
	log      *slog.Logger
	// tag marks this link's pushes on the peer; see wire.Hello.
	tag    uint64
	state  *linkState
	counts counters
	pace   pace

	// These make up the plan, which changes only while no request is in flight.
	grant  *auth.Grant
	tracks []*track // by name
	denied []string
	// stopped says why collections are left out until the next retry.
	stopped map[string]string
	// refusals receives when a record has been refused.
	refusals chan struct{}
}

// Open prepares a link. It reads the store, and does not yet connect.
func Open(ctx context.Context, st *store.Store, settings Settings) (*Link, error) {
	remote, err := auth.Dial(settings.URL, settings.Token.Reveal(), settings.DialOptions)
	if err != nil {
		return nil, err
	}
	settings.URL = remote.URL
	settings.Heartbeat = cmp.Or(settings.Heartbeat, config.DefaultHeartbeat.Std())
	log := cmp.Or(settings.Log, slog.New(slog.DiscardHandler)).With("peer", cmp.Or(settings.Name, settings.URL))
	state, err := openState(ctx, st, settings, log)
	if err != nil {
		return nil, err
	}
	return &Link{
		settings: settings,
		store:    st,
		remote:   remote,
		log:      log,
		tag:      newTag(),
		stopped:  map[string]string{},
		state:    state,
		refusals: make(chan struct{}, 1),
	}, nil
}

// Close ends the link's connections.
func (l *Link) Close() { l.remote.Client.CloseIdleConnections() }

// errReplan ends the work under a plan that no longer applies. It is no failure.
var errReplan = errors.New("the peer keeps changing its terms or its log: does the URL lead to more than one store?")

// finish stores what a run has kept in memory, even if ctx has ended.
func (l *Link) finish(ctx context.Context) error {
	const longest = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longest)
	defer cancel()
	for _, t := range l.tracks {
		// Progress that is not saved costs only a second look at the same entries.
		if err := t.save(ctx); err != nil {
			l.log.Debug("cannot save a cursor", "collection", t.name, "error", err)
		}
	}
	return l.state.close(ctx)
}

func newTag() uint64 { return rand.Uint64() | 1 }
