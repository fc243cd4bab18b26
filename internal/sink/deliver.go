package sink

import (
	"context"
	"fmt"
	"slices"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// deliver sends a page, and moves the position to its end.
func (r *runner) deliver(ctx context.Context, p page) error {
	if len(p.messages) == 0 && !r.farBehind(p.end) {
		r.read = p.end
		return nil
	}
	// A page that ends with the log may be longer when read again, so its end is stored.
	if _, exact := r.session.(Transactional); !exact && !p.more && r.state.Until != p.end.Seq {
		err := r.edit(ctx, func(_ *store.Tx, st *state) error {
			st.Until = p.end.Seq
			return nil
		})
		if err != nil {
			return err
		}
	}
	out, err := r.sendPage(ctx, p.messages)
	if err != nil {
		return err
	}
	// The log would bring these again until the position passes them, so they
	// may leave the list before it does.
	var settled []string
	for _, m := range p.messages {
		if r.asideIDs[m.ID] && out.refused[m.ID] == nil {
			settled = append(settled, m.ID)
		}
	}
	r.at.advance(p.end)
	r.read = p.end
	return r.commit(ctx, out, settled)
}

// commit makes an outcome and the checkpoint durable. The list of records set aside
// is updated first, so that the position never passes a refusal that is not stored.
func (r *runner) commit(ctx context.Context, out *outcome, settled []string) error {
	// What the destination has taken is worth recording even while stopping.
	lasting := context.WithoutCancel(ctx)
	if len(out.refused) > 0 {
		r.log.Warn(
			"records set aside", "count", len(out.refused), "first", out.first, "reason",
			job.Brief(out.refused[out.first]),
		)
	}
	if err := r.updateAside(lasting, settled, out.refused); err != nil {
		return err
	}
	if keeper, ok := r.session.(Transactional); ok {
		r.at.Refusals = r.state.Refusals
		if err := keeper.Commit(ctx, string(encode(r.at))); err != nil {
			return err
		}
	}
	return r.edit(lasting, func(tx *store.Tx, st *state) error {
		st.Checkpoint = r.at
		st.Delivered += int64(out.delivered)
		st.Streak += len(out.refused)
		if out.acceptedRow {
			st.Streak = 0
		}
		if out.delivered > 0 {
			st.Succeed(tx.Now())
			r.timeouts = 0
		}
		return nil
	})
}

// retry sends the records that an order names, as they are now, if they are still set aside.
func (r *runner) retry(ctx context.Context, o orders) error {
	pass := fmt.Sprintf("%s/retry/%d", r.state.Stream, o.Retry)
	for items, err := range r.aside.Pages(ctx) {
		if err != nil {
			return err
		}
		var ids []string
		for _, item := range items {
			if len(o.IDs) == 0 || slices.Contains(o.IDs, item.ID) {
				ids = append(ids, item.ID)
			}
		}
		for len(ids) > 0 {
			entries, taken, err := r.readAside(ctx, ids[:min(len(ids), r.limit)])
			if err != nil {
				return err
			}
			if err := r.resend(ctx, pass, entries, ids[:taken]); err != nil {
				return err
			}
			ids = ids[taken:]
		}
	}
	return r.edit(ctx, func(_ *store.Tx, st *state) error {
		st.Retry = o.Retry
		return nil
	})
}

// readAside reads the first of ids, up to the size of a batch. It leaves out
// records that are gone, and those that the log will bring anyway.
func (r *runner) readAside(ctx context.Context, ids []string) (entries []store.Entry, taken int, err error) {
	err = r.store.View(ctx, r.Collection, func(snap *store.Snapshot) error {
		for size := 0; taken < len(ids) && size < r.BatchBytes; taken++ {
			found, err := snap.Get(ids[taken])
			if err != nil {
				return err
			}
			if e := found[0]; e.Exists() && e.Seq <= r.at.Position.Seq &&
				(store.Range{Prefix: r.Prefix}).Contains(e.ID) {
				entries, size = append(entries, e), size+len(e.Data())
			}
		}
		return nil
	})
	return entries, taken, err
}

// resend sends the entries, and clears those of ids that are not refused again.
func (r *runner) resend(ctx context.Context, pass string, entries []store.Entry, ids []string) error {
	out := &outcome{pass: pass, anyStreak: true}
	for len(entries) > 0 {
		messages, err := r.encode(ctx, entries)
		if err == nil {
			err = r.send(ctx, out, messages)
		}
		if err != nil {
			return err
		}
		entries = entries[len(messages):]
	}
	if err := r.commit(ctx, out, nil); err != nil {
		return err
	}
	// The log would not bring these again, so they leave the list only after the commit.
	return r.updateAside(ctx, slices.DeleteFunc(ids, func(id string) bool { return out.refused[id] != nil }), nil)
}
