package peer

import (
	"context"
	"slices"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/store"
)

// Claims keeps from pruning, for each peer that Statuses reports on, the records of a collection
// that it has yet to store: those not sent, those that it refused, and those
// that are meant for it and that the token keeps from being sent.
func Claims(
	ctx context.Context, st *store.Store, configured []Settings, collection string,
) (claims []store.Claim, err error) {
	profiles, err := knownProfiles(ctx, st, configured)
	if err != nil {
		return nil, err
	}
	for _, p := range profiles {
		r := p.Selection.outgoing(p.terms(), collection)
		state, err := store.Query(
			ctx, st, collection, func(snap *store.Snapshot) (checkpoint, error) { return loadCheckpoint(snap, p.key) },
		)
		if err != nil {
			return nil, err
		}
		if p.Name == "" && r.push.Empty() {
			// Each sync by hand has its own selection, and only the last is stored.
			r.push = state.Push.Scope.Intersect(p.terms().Writable(collection))
		}
		state.aim(r)
		push, refused := state.Push, asideList(st, p.key, collection, config.Push)
		claims = append(
			claims,
			store.Claim{
				By:       "peer " + p.label(),
				SetAside: refused.IDs,
				Needs: func(e *store.Entry, setAside bool) bool {
					if r.push.Contains(e.ID) {
						return e.Seq > push.After.Seq && push.Admits(e) || setAside
					}
					return e.From == 0 && r.meant.Contains(e.ID)
				},
			},
		)
	}
	return claims, nil
}

// outgoing returns a collection's route. If the selection names the collection
// in order to push it and the token allows none of that, all that was asked for is meant.
func (s Selection) outgoing(grant auth.Grant, collection string) route {
	r := route{name: collection}
	routes, _ := s.routes(grant, []string{collection})
	if at := slices.IndexFunc(routes, func(r route) bool { return r.name == collection }); at >= 0 {
		r = routes[at]
	}
	choice, _ := s.Find(collection)
	if choice.Collection == collection && r.push.Empty() && choice.Direction != config.Pull &&
		(choice.Direction == config.Push || r.pull.Empty()) {
		r.meant = auth.Scope{choice.Prefix}
	}
	return r
}
