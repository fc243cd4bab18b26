package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// exchange makes one request and applies its reply. What arrived before a
// failure is kept.
func (l *Link) exchange(ctx context.Context, r *request) error {
	r.lineage = l.state.introduction()
	err := l.post(
		ctx,
		wire.Path,
		wire.MediaType,
		l.encode(r),
		l.patience(r.wait),
		func(body io.Reader, abort context.CancelCauseFunc) error {
			// One goroutine decodes and checks a batch while this one writes the one before.
			steps := make(chan func() error, 1)
			var readErr error
			go func() {
				defer close(steps)
				readErr = l.read(ctx, r, body, steps)
			}()
			var err error
			for step := range steps {
				if err == nil {
					err = step()
				}
				if err != nil {
					abort(err)
				}
			}
			if err != nil {
				return err
			}
			return readErr
		},
	)
	l.state.answered(r.lineage, err == nil)
	switch {
	case r.replan:
		return errReplan
	case errors.Is(err, wire.ErrForeign):
		return fmt.Errorf("the answer is %w: check the URL, and any proxy or login page in between", err)
	}
	return err
}

// read turns each frame of a reply into the step that applies it.
func (l *Link) read(ctx context.Context, r *request, body io.Reader, steps chan<- func() error) error {
	in, err := wire.NewReader(body)
	if err != nil {
		return err
	}
	for first := true; ; first = false {
		frame, err := in.Next(wire.MaxFrame)
		if err != nil {
			return err
		}
		if first != (frame.Kind == wire.KindWelcome) {
			return frame.Unexpected()
		}
		step, err := l.decode(ctx, r, frame)
		if err != nil {
			return err
		}
		steps <- step
		if frame.Kind == wire.KindEnd {
			return nil
		}
	}
}

func (l *Link) decode(ctx context.Context, r *request, frame wire.Frame) (step func() error, err error) {
	switch frame.Kind {
	case wire.KindWelcome:
		var welcome wire.Welcome
		return func() error {
			l.state.welcomed(welcome)
			r.replan = welcome.Grant != nil
			if !r.replan && r.wait {
				l.state.confirmed(l.denied)
			}
			return nil
		}, frame.Decode(&welcome)
	case wire.KindResult:
		var result wire.Result
		return func() error { return l.applyResult(ctx, r, result) }, frame.Decode(&result)
	case wire.KindOffer:
		var offer wire.Offer
		return func() error {
			r.replan = true
			l.state.offered(offer.Collections)
			return nil
		}, frame.Decode(&offer)
	case wire.KindBeat:
		return func() error {
			l.state.succeeded(pulling, idleSave)
			return nil
		}, nil
	case wire.KindEnd:
		return func() error { return l.checkEnd(ctx, r) }, nil
	}
	batch, err := frame.Batch()
	if err != nil {
		return nil, err
	}
	a := r.asks[batch.Collection]
	if a == nil || !r.pull || a.track.pull.Empty() {
		return nil, frame.Unexpected()
	}
	ids := make([]string, len(batch.Records))
	for i := range ids {
		ids[i] = batch.Records[i].ID
	}
	screened := feed.Screen(batch, a.track.pull, l.store.Rules(batch.Collection), time.Now())
	return func() error { return l.storeBatch(ctx, a, batch.Through, ids, screened) }, nil
}

var errPeerFailed = errors.New("the peer cannot read or write it; the peer's log has the cause")

func (l *Link) applyResult(ctx context.Context, r *request, result wire.Result) error {
	a := r.asks[result.Collection]
	if a == nil {
		return fmt.Errorf(
			"%w: a result for collection %.120q, which was not named", wire.ErrMalformed, result.Collection,
		)
	}
	if result.Failed {
		a.track.locked(func() { a.track.fault = errPeerFailed })
		r.replan = true
		return nil
	}
	if result.Lost {
		// Another request may be in flight, so the state is left to the next plan.
		a.track.locked(func() { a.track.lost = true })
		r.replan = true
		return nil
	}
	if !result.PrunedThrough.IsZero() {
		l.counts.update(result.Collection, func(m *Moved) { m.PrunedThere = result.PrunedThrough })
		l.state.warn(
			"records that the peer has pruned can no longer be fetched", "collection", result.Collection, "through",
			result.PrunedThrough,
		)
	}
	if result.Checked.Head > 0 {
		err := a.track.note(ctx, func(c *checkpoint) {
			c.Seen = without(c.Seen, a.seen...)
			c.see(result.Checked)
		})
		if err != nil {
			return err
		}
	}
	if part := a.part; part != nil && result.Stored != nil {
		a.part = nil
		return l.settle(ctx, part, result)
	}
	return nil
}

// storeBatch stores a batch with the cursor that follows it.
func (l *Link) storeBatch(
	ctx context.Context, a *ask, through store.Position, ids []string, batch feed.Screened,
) error {
	t := a.track
	pass := func(c *checkpoint) {
		advance(&c.Pull, through)
		c.see(through)
	}
	if len(ids) == 0 {
		return t.note(ctx, pass)
	}
	var changed int
	err := t.commit(
		ctx,
		outcome{aside: &t.incoming, tried: ids, refused: batch.Refused},
		func(tx *store.Tx, c *checkpoint) (err error) {
			changed, err = feed.Merge(tx, t.tag, batch.Records, &c.Push.After)
			mark(&c.Push, t.tag, tx.Head().Seq)
			pass(c)
			return err
		},
	)
	if err != nil {
		return err
	}
	for _, id := range ids {
		delete(a.missing, id)
	}
	l.counts.update(t.name, func(m *Moved) { m.Received, m.New = m.Received+len(batch.Records), m.New+changed })
	l.counts.gains[pulling].Add(int64(len(ids)))
	l.noteRefusals(t, "cannot store a record of the peer", batch.Refused)
	l.state.sawFuture(batch.Future)
	l.state.succeeded(pulling, busySave)
	return nil
}

// checkEnd checks that a whole reply has answered all that was asked.
func (l *Link) checkEnd(ctx context.Context, r *request) error {
	if r.replan {
		return nil
	}
	for _, a := range r.asks {
		t := a.track
		if a.part != nil {
			return fmt.Errorf("%w: the reply has no result for collection %q", wire.ErrMalformed, t.name)
		}
		if len(a.wanted) == 0 {
			continue
		}
		l.pace.grow()
		// The peer no longer has what it did not send.
		if gone := slices.Collect(maps.Keys(a.missing)); len(gone) > 0 {
			if err := t.commit(ctx, outcome{aside: &t.incoming, tried: gone}, unchanged); err != nil {
				return err
			}
		}
		t.locked(func() { t.incoming.due = t.incoming.due[len(a.wanted):] })
	}
	if r.upload.records > 0 {
		l.state.succeeded(pushing, busySave)
	}
	return nil
}
