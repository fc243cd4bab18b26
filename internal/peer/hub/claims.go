package hub

import (
	"context"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// Claims keeps from pruning the records of a collection that edges have yet to store. A token
// that is no admin's counts as an edge that will pull all that it may read, until
// its user has shown what it does pull. ignored names tokens, or TOKEN/STORE.
func Claims(
	ctx context.Context, st *store.Store, tokens *keyring.Keyring, collection string, ignored []string,
) (claims []store.Claim, err error) {
	grants, err := tokens.List(ctx)
	if err != nil {
		return nil, err
	}
	byToken, err := loadEdges(ctx, st)
	if err != nil {
		return nil, err
	}
	err = st.View(ctx, collection, func(snap *store.Snapshot) error {
		for _, grant := range grants {
			states, synced := byToken.of(grant)
			expired := !grant.ExpiresAt.IsZero() && !synced && st.Now().After(grant.ExpiresAt)
			if expired || slices.Contains(ignored, grant.Name) {
				continue
			}
			for _, v := range states {
				reader := v.owed(grant, collection)
				if reader.Scope.Empty() || v.Terms == "" && grant.Admin ||
					slices.Contains(ignored, grant.Name+"/"+v.storeID()) {
					continue
				}
				if known, err := snap.Knows(reader.After); err != nil {
					return err
				} else if !known {
					reader = feed.Reader{Filter: feed.Filter{Scope: reader.Scope}}
				}
				claims = append(
					claims,
					store.Claim{
						By: "edge " + edgeName(grant, v, len(states)),
						Needs: func(e *store.Entry, _ bool) bool {
							return e.Seq > reader.After.Seq && reader.Admits(e)
						},
					},
				)
			}
		}
		return nil
	})
	return claims, err
}

// owed returns how far the edge is sure to have come in a collection.
func (v *edgeState) owed(grant auth.Grant, collection string) feed.Reader {
	readable := grant.Readable(collection)
	r, pulls := v.Receipts[collection]
	switch {
	case v.Terms != wire.Terms(grant), !pulls && v.Discovers:
		return feed.Reader{Filter: feed.Filter{Scope: readable}}
	case r.Refused > 0: // Only the edge knows which records it refused.
		r.After = store.Position{}
	}
	r.Scope = r.Scope.Intersect(readable)
	return r.Reader
}

// notePlan records what a caller pulls, if its request shows all of that.
func (x *exchange) notePlan() {
	if !x.agreed || x.hello.BatchBytes == 0 || x.hello.Survey {
		return
	}
	terms, pulls := x.hello.Terms, map[string]auth.Scope{}
	for _, t := range x.topics {
		if t.Pull != nil {
			pulls[t.Collection] = t.reader.Scope
		}
	}
	x.note(func(v *edgeState) {
		v.Terms = terms
		for collection, scope := range pulls {
			if !v.Receipts[collection].Scope.Covers(scope) {
				v.acknowledge(
					collection, receipt{Reader: feed.Reader{Filter: feed.Filter{Scope: scope}}, At: time.Now().UTC()},
				)
			}
		}
	})
}

// warnOfPruning tells a caller that is starting afresh, or has been set back, that
// records which it would have been sent are gone.
func (x *exchange) warnOfPruning(ctx context.Context, t *topic) error {
	if t.Pull == nil || t.told.Seq >= t.pruned.Seq {
		return nil
	}
	acknowledged, err := x.acknowledged(ctx, t.Collection)
	if acknowledged == 0 || t.told.Seq < acknowledged {
		t.result.PrunedThrough = t.pruned.Through
	}
	return err
}

// acknowledged returns the stored receipt's Seq, of the caller or else its nearest ancestor.
func (x *exchange) acknowledged(ctx context.Context, collection string) (seq int64, err error) {
	err = x.hub.Store.View(ctx, edgesCollection, func(snap *store.Snapshot) error {
		for _, ancestor := range x.ancestry() {
			v, err := job.Load[edgeState](snap, edgeCursor(x.grant.Name, ancestor.Writer))
			seq = v.Receipts[collection].After.Seq
			if seq > 0 || err != nil {
				return err
			}
		}
		return nil
	})
	return seq, err
}
