package flow

import (
	"context"
	"slices"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// changed reports whether anyone but the flow's own services has changed the selection since seen.
func (t *triggers) changed(
	ctx context.Context, watched config.Selection, seen store.Position,
) (changed bool, err error) {
	err = t.store.View(ctx, watched.Collection, func(snap *store.Snapshot) error {
		var after int64
		for _, position := range []store.Position{seen, t.quiet[watched]} {
			from, _, err := job.Resume(snap, position)
			if err != nil {
				return err
			}
			after = max(after, from.Seq)
		}
		own, err := t.flow.ownWrites(snap, watched)
		for after < snap.Head().Seq && err == nil && !changed {
			var first store.Entry
			for first, err = range snap.Log(after, watched.Prefix) {
				break
			}
			if i := slices.IndexFunc(own, func(s stretch) bool { return s.contains(first.Seq) }); i >= 0 {
				after = own[i].Head.Seq
			} else {
				after, changed = snap.Head().Seq, first.Exists()
			}
		}
		if err == nil && !changed {
			t.quiet[watched] = snap.Head()
		}
		return err
	})
	return changed, err
}

// ownWrites returns what each service last added to the watched log.
func (f *Flow) ownWrites(snap *store.Snapshot, watched config.Selection) (own []stretch, err error) {
	for i := range f.services {
		if s := &f.services[i]; s.mayWrite(watched) {
			p, err := job.Load[progress](snap, f.progressCursor(s))
			if err == nil {
				p.Wrote, err = p.Wrote.in(snap)
			}
			if err != nil {
				return nil, err
			}
			own = append(own, p.Wrote)
		}
	}
	return own, nil
}
