package peer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// A Selection is what this node wants to sync. An empty one means everything.
type Selection []Choice

// A Choice selects part of a collection or, by auth.AnyCollection, of every other one.
type Choice struct {
	Collection string           `json:"collection"`
	Direction  config.Direction `json:"direction,omitempty"`
	Prefix     string           `json:"prefix,omitempty"`
}

// Find returns the choice that applies to a collection.
func (s Selection) Find(collection string) (Choice, bool) {
	for _, name := range []string{collection, auth.AnyCollection} {
		if at := slices.IndexFunc(s, func(c Choice) bool { return c.Collection == name }); at >= 0 {
			return s[at], true
		}
	}
	return Choice{Collection: auth.AnyCollection}, len(s) == 0
}

// A route is what the selection and the token both allow of one collection.
type route struct {
	name       string
	pull, push auth.Scope
	// meant is set if the selection asks to push more ids than the token may write.
	meant auth.Scope
}

// routes returns a route for each selected collection that the grant reaches,
// and the reasons why what was asked for by name has none.
func (s Selection) routes(grant auth.Grant, existing []string) (routes []route, denied []string) {
	names := slices.Clone(existing)
	for _, choice := range s {
		names = append(names, choice.Collection)
	}
	for _, rule := range grant.Rules {
		names = append(names, rule.Collection)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		choice, chosen := s.Find(name)
		if !chosen || record.CheckCollection(name) != nil {
			continue
		}
		r, verb := route{name: name}, "read or write"
		readable, writable := grant.Readable(name), grant.Writable(name)
		r.pull, r.push = readable.Within(choice.Prefix), writable.Within(choice.Prefix)
		switch choice.Direction {
		case config.Push:
			r.pull, verb = nil, "write"
		case config.Pull:
			r.push, verb = nil, "read"
		}
		if asked := (auth.Scope{choice.Prefix}); !r.push.Empty() && !r.push.Covers(asked) {
			r.meant = asked
		}
		if choice.Collection == name && r.pull.Empty() && r.push.Empty() {
			reason := fmt.Sprintf("token %q may not %s collection %q", grant.Name, verb, name)
			if choice.Prefix != "" {
				reason += fmt.Sprintf(" under %q", choice.Prefix)
			}
			denied = append(denied, reason)
		}
		if !readable.Empty() || !writable.Empty() {
			routes = append(routes, r)
		}
	}
	return routes, denied
}

// openEnded reports whether collections that nobody has named may come to be synced.
func (l *Link) openEnded(except config.Direction) bool {
	choice, chosen := l.settings.Selection.Find(auth.AnyCollection)
	return chosen && choice.Direction != except && l.grant != nil && (l.grant.Admin ||
		slices.ContainsFunc(l.grant.Rules, func(r auth.Rule) bool { return r.Collection == auth.AnyCollection }))
}

func (l *Link) routes(ctx context.Context) (routes []route, denied []string, err error) {
	local, err := l.store.Collections(ctx)
	if err != nil || l.grant == nil {
		return nil, nil, err
	}
	routes, denied = l.settings.Selection.routes(*l.grant, append(local, l.state.read().Offered...))
	return routes, denied, nil
}

// plan fits the tracks to the latest terms. Until the peer has stated any,
// there are none.
func (l *Link) plan(ctx context.Context) error {
	l.grant = l.state.read().Grant
	routes, denied, err := l.routes(ctx)
	if err != nil {
		return err
	}
	tracks := make([]*track, len(routes))
	for i, r := range routes {
		if _, stopped := l.stopped[r.name]; !stopped {
			tracks[i], err = l.planTrack(ctx, r)
		}
		if feed.IsCollectionFault(ctx, err) {
			l.stopped[r.name] = job.Brief(err)
			l.state.stopped(r.name, err)
			tracks[i], err = nil, nil
		}
		if err != nil {
			return err
		}
		if tracks[i] == nil {
			// A stopped collection goes neither way. It is still named, or the peer would offer it.
			tracks[i] = &track{route: route{name: r.name}, stale: true}
		}
	}
	l.tracks, l.denied = tracks, denied
	return nil
}

func (l *Link) planTrack(ctx context.Context, r route) (t *track, err error) {
	t = l.track(r.name)
	if t != nil && t.fault != nil {
		return nil, t.fault
	}
	if t != nil && t.stale {
		// This store may no longer have what was pushed under the old tag.
		t, l.tag = nil, newTag()
	}
	if t == nil {
		t, err = loadTrack(ctx, l.store, l.state.key, r.name)
		if err != nil {
			return nil, err
		}
		t.outgoing.storeTotals(ctx)
		t.incoming.storeTotals(ctx)
	}
	if t.lost {
		l.log.Warn("the peer has been restored or rebuilt: exchanging everything again", "collection", r.name)
		l.counts.update(r.name, func(c *Moved) { c.Refilled = true })
		t.startOver()
	}
	t.aim(r)
	return t, l.notePruned(ctx, t)
}

// notePruned says what a push from the start of the log can no longer send.
func (l *Link) notePruned(ctx context.Context, t *track) error {
	if t.push.Empty() || t.state.Push.After.Seq > 0 || t.warned {
		return nil
	}
	return l.store.View(ctx, t.name, func(snap *store.Snapshot) error {
		if pruned := snap.Stats().Pruned; pruned.Records > 0 {
			t.warned = true
			l.counts.update(t.name, func(m *Moved) { m.PrunedHere = pruned })
			l.state.warn(
				"records that this node has pruned can no longer be sent", "collection", t.name, "records",
				pruned.Records, "through", pruned.Through,
			)
		}
		return nil
	})
}

// hasNewFault reports whether the next plan will stop another collection.
func (l *Link) hasNewFault() bool {
	return slices.ContainsFunc(l.tracks, func(t *track) bool { return t.fault != nil })
}

func (l *Link) track(name string) *track {
	at, found := slices.BinarySearchFunc(
		l.tracks, name, func(t *track, name string) int { return cmp.Compare(t.name, name) },
	)
	if !found {
		return nil
	}
	return l.tracks[at]
}
