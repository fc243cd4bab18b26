//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
)

// A fault is one thing going wrong for a while.
type fault struct {
	kind, detail string
	// claims names what the fault works on. Two with a claim in common take turns.
	claims []string
	// ends is the node whose process it kills, if any.
	ends *node
	// inject calls hold while the fault is in force, and mends it afterwards.
	inject func(ctx context.Context, hold func()) error
}

// A kind makes faults, as often as its weight says.
type kind struct {
	name   string
	weight int
	make   func(*line, *rand.Rand) fault
}

const restore = "restore"

var kinds = []kind{
	{"kill", 6, endNode(syscall.SIGKILL)},
	{"stop", 1, endNode(syscall.SIGTERM)},
	{"reload", 2, reloadNode},
	{restore, 5, restoreHub},
	{"freeze", 2, freezeNode},
	{"full disk", 4, fillDisk},
	{"clock jump", 4, jumpClock},
	{"cut link", 6, cutLink},
	{"stalled link", 4, stallLink},
	{"429", 1, answer(tooManyRequests)},
	{"500", 1, answer(serverError)},
	{"torn response", 1, answer(tornResponse)},
	{"late readings", 2, habit(func(p *platform) *atomic.Bool { return &p.late })},
	{"repeated readings", 1, habit(func(p *platform) *atomic.Bool { return &p.repeated })},
	{"corrected readings", 1, habit(func(p *platform) *atomic.Bool { return &p.drafts })},
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// between is a fault that needs no more than to be switched on and off.
func between(claim string, on, off func()) fault {
	return fault{claims: []string{claim}, inject: func(_ context.Context, hold func()) error {
		on()
		hold()
		off()
		return nil
	}}
}

func endNode(signal syscall.Signal) func(*line, *rand.Rand) fault {
	return func(l *line, random *rand.Rand) fault {
		n := pick(random, l.nodes)
		return fault{claims: []string{n.name}, ends: n, inject: func(ctx context.Context, hold func()) error {
			return n.restart(ctx, signal, func() error { hold(); return nil })
		}}
	}
}

// reloadNode changes a setting that every source, flow, peer and sink starts again for.
func reloadNode(l *line, random *rand.Rand) fault {
	n, priority := pick(random, l.nodes), random.Int32()
	return fault{claims: []string{n.name}, inject: func(context.Context, func()) error {
		return n.reconfigure(fmt.Sprintf("collections: {unused: {priority: %d}}\n", priority))
	}}
}

// restoreHub sets a hub back by what it has stored while the fault was held.
func restoreHub(l *line, random *rand.Rand) fault {
	h := pick(random, l.hubs)
	return fault{
		claims: []string{h.name, h.name + "'s disk"},
		ends:   h.node,
		inject: func(ctx context.Context, hold func()) error {
			if err := h.snapshot(ctx); err != nil {
				return err
			}
			hold()
			hold()
			return h.restart(ctx, syscall.SIGKILL, func() error { return h.restore(ctx) })
		},
	}
}

func freezeNode(l *line, random *rand.Rand) fault {
	n := pick(random, l.nodes)
	return fault{claims: []string{n.name}, inject: func(_ context.Context, hold func()) error {
		return n.freeze(func() error { hold(); return nil })
	}}
}

func fillDisk(l *line, random *rand.Rand) fault {
	n := pick(random, slices.DeleteFunc(slices.Clone(l.nodes), func(n *node) bool { return n.disk == "" }))
	free := pick(random, []uint64{0, 0, 4 << 10, 64 << 10})
	return fault{
		claims: []string{n.name + "'s disk"},
		detail: fmt.Sprint(free, " bytes free"),
		inject: func(_ context.Context, hold func()) error {
			if err := n.disk.fill(free); err != nil {
				return err
			}
			hold()
			return n.disk.makeRoom()
		},
	}
}

// jumpClock makes a node's clock wrong, and then right again: two jumps.
func jumpClock(l *line, random *rand.Rand) fault {
	const year = 365 * 24 * time.Hour
	n := pick(random, l.nodes)
	offset := pick(random, []time.Duration{time.Second, 5 * time.Second, time.Hour, 30 * 24 * time.Hour, 50 * year})
	offset = pick(random, []time.Duration{-offset, offset})
	f := between(n.name+"'s clock", func() { n.clock.Set(offset) }, func() { n.clock.Set(0) })
	f.detail = offset.String()
	return f
}

func cutLink(l *line, random *rand.Rand) fault {
	link := pick(random, l.links)
	return between(link.name, link.Cut, link.Mend)
}

// stallLink stalls in the midst of an exchange. Half of the time it then drops
// what it holds, which loses requests and acknowledgements.
func stallLink(l *line, random *rand.Rand) fault {
	link, after, drop := pick(random, l.links), random.Int64N(2000), random.IntN(2) == 0
	f := between(link.name, func() { link.StallAfter(after) }, func() {
		if drop {
			link.Cut()
		}
		link.Mend()
	})
	f.detail = fmt.Sprintf("after %d bytes, dropped: %t", after, drop)
	return f
}

// answer makes a platform reply in some wrong way.
func answer(wrongly func(*sim.Platform, http.ResponseWriter, *http.Request)) func(*line, *rand.Rand) fault {
	return func(l *line, random *rand.Rand) fault {
		p := pick(random, l.edges).platform
		return between(p.edge+"'s platform", func() {
			p.SetFault(func(w http.ResponseWriter, r *http.Request) bool {
				if r.Header.Get(passThrough) != "" {
					return false
				}
				wrongly(p.Platform, w, r)
				return true
			})
		}, func() { p.SetFault(nil) })
	}
}

// passThrough marks a request that a fault wants the true answer to.
const passThrough = "Pass-Through"

func tooManyRequests(_ *sim.Platform, w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Retry-After", "1")
	w.WriteHeader(http.StatusTooManyRequests)
}

func serverError(_ *sim.Platform, w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusInternalServerError)
}

// tornResponse sends half of the true body as if it were all.
func tornResponse(p *sim.Platform, w http.ResponseWriter, r *http.Request) {
	whole := httptest.NewRecorder()
	r.Header.Set(passThrough, "1")
	p.ServeHTTP(whole, r)
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2]) // a client that has gone needs no answer
}

func habit(which func(*platform) *atomic.Bool) func(*line, *rand.Rand) fault {
	return func(l *line, random *rand.Rand) fault {
		p := pick(random, l.edges).platform
		return between(p.edge+"'s readings", func() { which(p).Store(true) }, func() { which(p).Store(false) })
	}
}
