package sink

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// deliver sends a page, and moves the position to its end.
func (r *runner) deliver(ctx context.Context, p page) error {
	if len(p.messages) == 0 && !r.farBehind(p.end) {
		r.read = p.end
		return nil
	}
	// A page that the log's end cut short would be longer if read again.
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
	// Until the position passes them, these would be read from the log again,
	// so their old notes can go first.
	out.settled = r.settledBy(out, p.messages)
	r.at.advance(p.end)
	r.read = p.end
	return r.commit(ctx, out, nil)
}

// settledBy returns the ids of the messages that no longer need to be set aside.
func (r *runner) settledBy(out *outcome, messages []Message) (ids []string) {
	for i := range messages {
		if id := messages[i].ID; r.aside[id] && out.refused[id] == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// commit makes an outcome and the checkpoint durable. Refusals are noted
// before the destination commits; the ids in retried are cleared only after.
func (r *runner) commit(ctx context.Context, out *outcome, retried []string) error {
	refused, settled := out.refused, out.settled
	if keeper, ok := r.session.(Transactional); ok {
		if len(refused)+len(settled) > 0 {
			if err := r.edit(ctx, func(tx *store.Tx, st *state) error { return r.note(tx, st, refused, settled) }); err != nil {
				return err
			}
			refused, settled = nil, nil
		}
		r.at.Refusals = r.state.Refusals
		if err := keeper.Commit(ctx, string(encode(r.at))); err != nil {
			return err
		}
	}
	// What the destination has taken is worth recording even while stopping.
	err := r.edit(context.WithoutCancel(ctx), func(tx *store.Tx, st *state) error {
		st.Checkpoint, st.Delivered, st.Streak = r.at, st.Delivered+int64(out.delivered), st.Streak+len(out.refused)
		if out.proven {
			st.Streak = 0
		}
		if out.delivered > 0 {
			st.LastSuccess, st.FailingSince = tx.Now(), time.Time{}
		}
		return r.note(tx, st, refused, slices.Concat(settled, retried))
	})
	if err != nil {
		return err
	}
	for _, id := range slices.Concat(out.settled, retried) {
		delete(r.aside, id)
	}
	for id := range out.refused {
		r.aside[id] = true
	}
	if len(out.refused) > 0 {
		r.log.Warn("records set aside", "count", len(out.refused), "first", out.first, "reason", brief(out.refused[out.first]))
	}
	if out.delivered > 0 {
		r.timeouts = 0
	}
	return nil
}

// retry sends records that are set aside, as they are now.
func (r *runner) retry(ctx context.Context, o orders) error {
	pass := fmt.Sprintf("%s/retry/%d", r.state.Stream, o.Retry)
	err := r.eachAsideID(ctx, slices.Compact(slices.Sorted(slices.Values(o.IDs))), func(ids []string) error {
		ids = slices.DeleteFunc(ids, func(id string) bool { return !r.aside[id] })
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
		return nil
	})
	if err != nil {
		return err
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
			if e := found[0]; e.Exists() && e.Seq <= r.at.Position.Seq && (store.Range{Prefix: r.Prefix}).Contains(e.ID) {
				entries, size = append(entries, e), size+len(e.Data())
			}
		}
		return nil
	})
	return entries, taken, err
}

// resend sends the entries, and clears those of ids that are not refused again.
func (r *runner) resend(ctx context.Context, pass string, entries []store.Entry, ids []string) error {
	out := &outcome{pass: pass, trusting: true}
	for len(entries) > 0 {
		messages, err := r.encode(ctx, entries)
		if err == nil {
			err = r.sift(ctx, out, messages)
		}
		if err != nil {
			return err
		}
		entries = entries[len(messages):]
	}
	return r.commit(ctx, out, slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return out.refused[id] != nil }))
}
