package flow

import (
	"context"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// Claims returns, for each flow that reads a collection, a claim on the records that a service
// has not been given yet, that are deferred, or that are within its window.
func (r *Runner) Claims(ctx context.Context, collection string) (claims []store.Claim, err error) {
	type unread struct {
		after  int64
		prefix string
	}
	readsIt := func(s *source) bool { return s.Collection == collection }
	for _, f := range r.flows {
		all, err := r.loadProgress(ctx, f, func(s *service) bool { return slices.ContainsFunc(s.reads, readsIt) })
		if err != nil {
			return nil, err
		}
		var parts []unread
		ahead := map[string]bool{}
		err = r.store.View(ctx, collection, func(snap *store.Snapshot) error {
			for i, s := range f.services {
				for _, source := range s.reads {
					if !readsIt(source) {
						continue
					}
					state := all[i].Reads[source.key]
					for _, id := range state.Ahead {
						ahead[id] = true
					}
					from, _, err := job.Resume(snap, state.oldestNeeded(source))
					if err != nil {
						return err
					}
					parts = append(parts, unread{from.Seq, source.Prefix})
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		claims = append(claims, store.Claim{By: "flow " + f.Name, Needs: func(e *store.Entry, _ bool) bool {
			return ahead[e.ID] ||
				slices.ContainsFunc(
					parts, func(u unread) bool { return e.Seq > u.after && strings.HasPrefix(e.ID, u.prefix) },
				)
		}})
	}
	return claims, nil
}
