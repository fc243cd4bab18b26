package peer

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// errSplit drops the uploads that were packed at a size which has been refused.
var errSplit = errors.New("the upload is too large")

// drain pushes all that is waiting, packing each upload while the one before is
// on its way. With pull set, each request pulls too, and there is at least one.
func (l *Link) drain(ctx context.Context, pull bool) error {
	for {
		if err := l.drainOutbox(ctx, newOutbox(l.tracks), pull); !errors.Is(err, errSplit) {
			return err
		}
	}
}

func (l *Link) drainOutbox(ctx context.Context, box *outbox, pull bool) error {
	p, err := box.fill(ctx, l.pace.now())
	for err == nil && !p.last {
		var ahead errgroup.Group
		var next *upload
		bytes := l.pace.grow()
		ahead.Go(func() (err error) {
			next, err = box.fill(ctx, bytes)
			return err
		})
		err = l.deliver(ctx, p, pull)
		if packErr := ahead.Wait(); err == nil {
			p, err = next, packErr
		}
	}
	if err != nil {
		return err
	}
	return l.deliver(ctx, p, pull)
}

func (l *Link) deliver(ctx context.Context, p *upload, pull bool) error {
	// A part without records needs no answer from the peer.
	for _, part := range p.parts {
		if len(part.ids) == 0 {
			if err := l.settle(ctx, part, wire.Result{}); err != nil {
				return err
			}
		}
	}
	if p.records == 0 && !pull {
		return nil
	}
	err := l.exchange(ctx, &request{upload: *p, pull: pull})
	if statusOf(err) != http.StatusRequestEntityTooLarge || p.records == 0 {
		return err
	}
	if p.records > 1 {
		l.pace.limit(p.bytes / 2)
		return errSplit
	}
	for _, part := range p.parts {
		if len(part.ids) > 0 {
			reason := fmt.Sprintf(
				"a request with only this record (%d bytes) was answered with %v; raise the limit of the proxy in between",
				len(p.frames),
				err,
			)
			err := l.settle(ctx, part, wire.Result{Refused: []wire.Refusal{{ID: part.ids[0], Reason: reason}}})
			if err != nil {
				return err
			}
		}
	}
	return l.deliver(ctx, &upload{}, pull)
}

// settle moves a push cursor past a part, given what became of its records.
func (l *Link) settle(ctx context.Context, part *uploadPart, result wire.Result) error {
	t := part.track
	pass := func(c *checkpoint) {
		advance(&c.Push, part.through)
		c.Withheld.Add(part.withheld)
		if result.Stored != nil {
			c.see(*result.Stored)
			mark(&c.Pull, l.tag, result.Stored.Seq)
		}
	}
	var err error
	if len(part.ids)+len(part.retried) == 0 && (part.withheld.Count == 0 || t.withholds()) {
		err = t.note(ctx, pass)
	} else {
		tried := outcome{aside: &t.outgoing, tried: append(part.ids, part.retried...), refused: result.Refused}
		err = t.commit(ctx, tried, func(_ *store.Tx, c *checkpoint) error {
			pass(c)
			return nil
		})
	}
	if err != nil {
		return err
	}
	t.locked(func() { t.outgoing.due = t.outgoing.due[len(part.retried):] })
	l.counts.update(t.name, func(m *Moved) {
		m.Sent += len(part.ids) - len(result.Refused)
		m.Withheld.Add(part.withheld)
	})
	l.counts.gains[pushing].Add(int64(len(part.ids)))
	l.noteRefusals(t, "the peer did not take a record", result.Refused)
	l.state.sawFuture(result.Future)
	return nil
}

// withholds reports whether the state already tells of withheld changes.
func (t *track) withholds() (some bool) {
	t.locked(func() { some = t.state.Withheld.Count > 0 })
	return some
}

func (l *Link) noteRefusals(t *track, message string, refused []wire.Refusal) {
	if len(refused) == 0 {
		return
	}
	job.Wake(l.refusals)
	l.state.warn(
		message, "collection", t.name, "id", refused[0].ID, "reason", refused[0].Reason, "others", len(refused)-1,
	)
}
