// Package peertest runs real nodes in one process, over any back end, and holds
// the property that every graph of them must keep.
package peertest

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/hub"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/server/api"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
)

// An Opener returns a new, empty back end. The caller closes it.
type Opener func(testing.TB) store.Backend

// SQLite is the Opener of the default back end.
func SQLite(t testing.TB) store.Backend { return sqlite.New(t.TempDir()) }

// A Proxy stands before a node, and may pass a request on to it.
type Proxy func(w http.ResponseWriter, r *http.Request, node http.Handler)

// A Node is a store that is served on loopback until the test ends.
type Node struct {
	URL    string
	Store  *store.Store
	Tokens *keyring.Keyring

	t       testing.TB
	open    Opener
	backend store.Backend
	rules   atomic.Pointer[store.Rules]
	proxy   atomic.Pointer[Proxy]
	handler atomic.Pointer[http.HandlerFunc]
	stop    func()
}

// NewNode starts an empty node.
func NewNode(t testing.TB, open Opener) *Node {
	n := &Node{t: t, open: open}
	n.SetRules(store.DefaultRules)
	n.start(open(t))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if proxy := n.proxy.Load(); proxy != nil && *proxy != nil {
			(*proxy)(w, r, n.handler.Load())
		} else {
			n.handler.Load().ServeHTTP(w, r)
		}
	}))
	n.URL = server.URL
	t.Cleanup(func() {
		n.stop()
		server.CloseClientConnections()
		server.Close()
	})
	return n
}

func (n *Node) start(backend store.Backend) {
	st := store.New(backend, store.Options{Rules: func(collection string) store.Rules {
		if record.IsSystem(collection) {
			return store.DefaultRules
		}
		return *n.rules.Load()
	}})
	n.backend, n.Store, n.Tokens = backend, st, keyring.New(st)
	h := hub.New(hub.Options{Store: st, Tokens: n.Tokens, Identity: wire.Identity{Node: "hub", Software: "v1.0.0"}})
	server := api.New(api.Options{Store: st, Tokens: n.Tokens, Features: []rest.Feature{h.Feature()}})

	running, cancel := context.WithCancel(context.Background())
	var serving sync.RWMutex
	n.handler.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		serving.RLock()
		defer serving.RUnlock()
		if running.Err() != nil {
			panic(http.ErrAbortHandler)
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(running, cancel)()
		server.ServeHTTP(w, r.WithContext(ctx))
	})))
	n.stop = func() {
		cancel()
		serving.Lock()
		defer serving.Unlock()
		h.Close()
		n.must(st.Close())
	}
}

func (n *Node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// SetRules changes the rules of all users' collections.
func (n *Node) SetRules(rules store.Rules) { n.rules.Store(&rules) }

// SetProxy puts a proxy before the node or, with nil, takes it away.
func (n *Node) SetProxy(proxy Proxy) { n.proxy.Store(&proxy) }

// Token issues a token with the given rules or, with none, an admin's.
func (n *Node) Token(name string, rules ...string) config.Secret {
	n.t.Helper()
	grant := auth.Grant{Name: name, Admin: len(rules) == 0}
	for _, text := range rules {
		rule, err := auth.ParseRule(text)
		n.must(err)
		grant.Rules = append(grant.Rules, rule)
	}
	issued, err := n.Tokens.Create(n.t.Context(), grant)
	n.must(err)
	return config.Secret(issued.Reveal())
}

// Dial opens a link, as a new process would.
func (n *Node) Dial(settings peer.Settings) *peer.Link {
	n.t.Helper()
	settings.Identity = cmp.Or(settings.Identity, wire.Identity{Node: "edge", Software: "v1.0.0"})
	link, err := peer.Open(n.t.Context(), n.Store, settings)
	n.must(err)
	n.t.Cleanup(link.Close)
	return link
}

// Export returns a collection's version sets by id, tombstones too.
func (n *Node) Export(collection string) map[string]record.Set {
	n.t.Helper()
	sets := map[string]record.Set{}
	n.must(n.Store.View(n.t.Context(), collection, func(snap *store.Snapshot) error {
		for entry, err := range snap.Scan(store.Range{}) {
			if err != nil {
				return err
			}
			sets[entry.ID] = entry.Versions
		}
		return nil
	}))
	return sets
}

// An Image is a copy of all that a node stores, as a disk image would be.
type Image map[string]collectionImage

type collectionImage struct {
	rows    []store.Row
	cursors []store.Cursor
}

// Backup copies the node below the level of versions and epochs.
func (n *Node) Backup() Image {
	n.t.Helper()
	names, err := n.backend.Collections(n.t.Context())
	n.must(err)
	image := Image{}
	for _, name := range names {
		var copied collectionImage
		n.must(n.backend.Read(n.t.Context(), name, func(r store.Reader) error {
			for row, err := range r.BySeq(0, store.Range{}, false) {
				if err != nil {
					return err
				}
				copied.rows = append(copied.rows, row)
			}
			for cursor, err := range r.Cursors(store.Range{}) {
				if err != nil {
					return err
				}
				copied.cursors = append(copied.cursors, cursor)
			}
			return nil
		}))
		image[name] = copied
	}
	return image
}

// Restore restarts the node, at the same URL, from an image. Its links must be dialled anew.
func (n *Node) Restore(image Image) {
	n.t.Helper()
	backend := n.open(n.t)
	for name, copied := range image {
		n.must(backend.Write(n.t.Context(), name, func(w store.Writer) error {
			return cmp.Or(w.Save(slices.Clone(copied.rows)), w.SetCursors(copied.cursors))
		}))
	}
	n.stop()
	n.start(backend)
}
