package peertest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// Converge checks that 3 to 6 nodes in a random graph, with random writes,
// deletes, priorities, clocks, partitions, cut links, restores and clones, end
// up identical, and that every acknowledged write is shown, superseded or in
// conflict. SYNCLINE_SEEDS sets how many seeds run.
func Converge(t *testing.T, open Opener) {
	seeds := 8
	if text := os.Getenv("SYNCLINE_SEEDS"); text != "" {
		var err error
		if seeds, err = strconv.Atoi(text); err != nil {
			t.Fatalf("SYNCLINE_SEEDS: %v", err)
		}
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, open, seed)
			for range steps {
				w.step()
			}
			w.heal()
			w.audit()
		})
	}
}

const (
	steps     = 120
	mostNodes = 6
)

var collections = []string{"readings", "settings"}

type world struct {
	t      *testing.T
	open   Opener
	random *rand.Rand
	sites  []*site
	paths  []*path
	ledger ledger
	writes int
}

type site struct {
	*Node
	index  int
	clock  time.Time
	images []Image
}

// A path is one node's way to another.
type path struct {
	from, to *site
	settings peer.Settings
	// link is nil until the node's process has dialled.
	link        *peer.Link
	partitioned bool
}

func newWorld(t *testing.T, open Opener, seed uint64) *world {
	w := &world{t: t, open: open, random: rand.New(rand.NewPCG(seed, 0)), ledger: ledger{}}
	w.addSite()
	for range 2 + w.random.IntN(mostNodes-2) {
		known := pick(w, w.sites)
		w.connect(known, w.addSite())
	}
	for range w.random.IntN(3) {
		if a, b := pick(w, w.sites), pick(w, w.sites); a != b {
			w.connect(a, b)
		}
	}
	for _, s := range w.sites {
		s.images = []Image{s.Backup()}
	}
	return w
}

func pick[T any](w *world, from []T) T { return from[w.random.IntN(len(from))] }

func (w *world) addSite() *site {
	s := &site{Node: NewNode(w.t, w.open), index: len(w.sites)}
	s.clock = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).
		Add(pick(w, []time.Duration{0, 0, time.Second, -time.Hour, 73 * 365 * 24 * time.Hour}))
	s.SetRules(
		store.Rules{
			Priority: w.random.Int32N(3),
			Tie:      pick(w, []time.Duration{0, record.DefaultTie}),
			MaxData:  record.DefaultMaxData,
		},
	)
	w.sites = append(w.sites, s)
	return s
}

func (w *world) connect(a, b *site) {
	if w.random.IntN(2) == 0 {
		a, b = b, a
	}
	name := fmt.Sprint("path-", len(w.paths))
	w.paths = append(
		w.paths, &path{from: a, to: b, settings: peer.Settings{Name: name, URL: b.URL, Token: b.Token(name, "*:rw")}},
	)
}

func (w *world) step() {
	s, p := pick(w, w.sites), pick(w, w.paths)
	switch roll := w.random.IntN(100); {
	case roll < 40:
		w.write(s)
	case roll < 68:
		if !p.partitioned {
			w.sync(p)
		}
	case roll < 80:
		w.syncBadly(p)
	case roll < 84:
		p.partitioned = !p.partitioned
	case roll < 89:
		p.link = nil
	case roll < 95:
		s.images = append(s.images, s.Backup())
	case roll < 99:
		w.restore(s)
	case len(w.sites) < mostNodes:
		w.clone(s)
	}
}

func (w *world) write(s *site) {
	w.writes++
	at := s.clock.Add(time.Duration(w.writes) * 100 * time.Millisecond).Add(time.Duration(w.writes))
	entry := &write{collection: pick(w, collections), id: fmt.Sprint("id-", w.random.IntN(8))}
	switch w.random.IntN(8) {
	case 0, 1: // a delete
	case 2:
		entry.data = record.Data(`{"same":"on any node"}`)
	case 3, 4:
		entry.id = fmt.Sprint("once-", w.writes)
		fallthrough
	default:
		entry.data = fmt.Appendf(nil, `{"write":%d}`, w.writes)
	}
	before, err := s.Store.Get(w.t.Context(), entry.collection, entry.id)
	s.must(err)
	outcomes, err := s.Store.Write(
		w.t.Context(), entry.collection, store.Change{ID: entry.id, Data: entry.data, UpdatedAt: at},
	)
	s.must(err)
	if outcomes[0] != store.Unchanged {
		w.t.Logf("node %d writes %s to %s %s", s.index, entry.data, entry.collection, entry.id)
		w.ledger.add(at, entry, before.Versions)
	}
}

func (p *path) dial() *peer.Link {
	if p.link == nil {
		p.link = p.from.Dial(p.settings)
	}
	return p.link
}

// sync returns how many records crossed.
func (w *world) sync(p *path) (moved int) {
	report, err := p.dial().Sync(w.t.Context())
	if err != nil || !report.Complete() {
		w.t.Fatalf("node %d syncs with %d: %v: %+v", p.from.index, p.to.index, err, report)
	}
	for _, c := range report.Collections {
		moved += c.Sent + c.Received
	}
	w.t.Logf("node %d syncs with %d: %+v", p.from.index, p.to.index, report.Collections)
	return moved
}

// syncBadly stops a sync at the first cut in a request or a reply.
func (w *world) syncBadly(p *path) {
	ctx, cancel := context.WithCancel(w.t.Context())
	defer cancel()
	after := w.random.IntN(3) * w.random.IntN(300)
	p.to.SetProxy(
		pick(w, []Proxy{CutReplies(after, cancel), CutReplies(after, cancel), CutRequests(200+after, cancel)}),
	)
	defer p.to.SetProxy(nil)
	_, err := p.dial().Sync(ctx)
	w.t.Logf("node %d syncs with %d over a link cut near byte %d: %v", p.from.index, p.to.index, after, err)
	if err != nil && ctx.Err() == nil {
		w.t.Fatal(err)
	}
}

func (w *world) restore(s *site) {
	s.Restore(pick(w, s.images))
	for _, p := range w.paths {
		if p.from == s {
			p.link = nil
		}
	}
	destroyed := 0
	for _, collection := range collections {
		destroyed += w.ledger.excuse(collection, w.exports(collection))
	}
	w.t.Logf("node %d is restored, which destroys %d writes", s.index, destroyed)
}

// clone copies a node with its tokens and its links in both directions.
func (w *world) clone(original *site) {
	twin := w.addSite()
	twin.images = []Image{original.Backup()}
	twin.Restore(twin.images[0])
	for _, p := range w.paths {
		if p.from == original {
			w.paths = append(w.paths, &path{from: twin, to: p.to, settings: p.settings})
		} else if p.to == original {
			// The same name makes the dialler take the twin for the original.
			w.paths = append(
				w.paths,
				&path{
					from:     p.from,
					to:       twin,
					settings: peer.Settings{Name: p.settings.Name, URL: twin.URL, Token: p.settings.Token},
				},
			)
		}
	}
	w.t.Logf("node %d is cloned as %d", original.index, twin.index)
}

func (w *world) heal() {
	for range 3 * mostNodes {
		moved := 0
		for _, p := range w.paths {
			moved += w.sync(p)
		}
		if moved == 0 {
			return
		}
	}
	w.t.Fatal("records keep crossing the links, though nobody writes")
}

func (w *world) exports(collection string) (exports []map[string]record.Set) {
	for _, s := range w.sites {
		exports = append(exports, s.Export(collection))
	}
	return exports
}

func (w *world) audit() {
	for _, collection := range collections {
		exports := w.exports(collection)
		for i, export := range exports {
			if !maps.EqualFunc(export, exports[0], record.Set.Equal) {
				w.t.Fatalf("%s differs between nodes 0 and %d:\n%v\n%v", collection, i, exports[0], export)
			}
		}
		if err := w.ledger.audit(collection, exports[0]); err != nil {
			w.t.Fatalf("%s: %v", collection, err)
		}
	}
}
