package peer

import (
	"context"
	"slices"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// An upload is what one request pushes.
type upload struct {
	parts  []*uploadPart
	frames []byte
	// bytes is the size before compression.
	records, bytes int
	// last says that nothing else was waiting.
	last bool
}

// An uploadPart is what an upload has of one collection.
type uploadPart struct {
	track   *track
	through store.Position
	ids     []string
	// retried lists the due ids that were looked up, whether or not they gave a record.
	retried  []string
	withheld feed.Withheld
}

// An outbox reads ahead of what the peer has confirmed. Drop it after a failure.
type outbox struct{ lanes []*lane }

// A lane is how far an outbox has read one collection.
type lane struct {
	track *track
	after store.Position
	due   []string
}

func newOutbox(tracks []*track) *outbox {
	box := &outbox{}
	for _, t := range tracks {
		if !t.push.Empty() {
			t.locked(func() { box.lanes = append(box.lanes, &lane{track: t, due: t.outgoing.due}) })
		}
	}
	return box
}

// fullBody ends an upload, so that most stay under the megabyte that proxies allow by default.
const fullBody = 512 << 10

// fill packs up to so many bytes. Collections take turns at going first.
func (box *outbox) fill(ctx context.Context, bytes int) (*upload, error) {
	p := &upload{}
	for i, lane := range box.lanes {
		part, before := &uploadPart{track: lane.track}, lane.position()
		done, err := lane.pack(ctx, p, part, bytes)
		if err != nil {
			return nil, err
		}
		part.through = lane.after
		if part.through.Seq > before.Seq || len(part.retried) > 0 {
			p.parts = append(p.parts, part)
		}
		if !done {
			box.lanes = slices.Concat(box.lanes[i+1:], box.lanes[:i+1])
			return p, nil
		}
	}
	p.last = true
	return p, nil
}

// position catches up with a cursor that a pull has moved past its own echoes.
func (l *lane) position() store.Position {
	l.track.locked(func() {
		if stored := l.track.state.Push.After; stored.Seq > l.after.Seq {
			l.after = stored
		}
	})
	return l.after
}

// pack adds batches until the lane has no more or the upload is full. Records
// that were refused before go last, so that they delay no others, unless their
// list has to make room for what this request may add to it.
func (l *lane) pack(ctx context.Context, p *upload, part *uploadPart, bytes int) (done bool, err error) {
	t := l.track
	filter := feed.Filter{Scope: t.push, Meant: t.meant}
	t.locked(func() { filter.Skip = append(slices.Clone(t.state.Push.Skip), feed.Live(t.tag)) })
	for atEnd := false; !atEnd || len(l.due) > 0; {
		if len(p.frames) >= fullBody {
			return false, nil
		}
		budget := feed.Budget{Bytes: bytes - p.bytes, Records: wire.MaxRequestRecords - p.records, Must: p.records == 0}
		var page feed.Page
		var head store.Position
		err := t.store.View(ctx, t.name, func(snap *store.Snapshot) (err error) {
			head = snap.Head()
			if !atEnd && len(l.due) <= job.MaxAside-wire.MaxRequestRecords {
				page, l.after, err = feed.Read(snap, l.after, filter, budget)
				atEnd = l.after.Seq == l.after.Head
				return err
			}
			var used int
			page, used, err = feed.Fetch(snap, l.due, t.push, budget)
			part.retried, l.due = append(part.retried, l.due[:used]...), l.due[used:]
			return err
		})
		if err != nil {
			t.locked(func() { err = t.failed(ctx, err) })
			return false, err
		}
		part.withheld.Add(page.Withheld)
		if len(page.Records) == 0 {
			if page.Full {
				return false, nil
			}
			continue
		}
		t.locked(func() {
			if head.Head > t.own.Head {
				t.own = head
			}
		})
		for _, r := range page.Records {
			part.ids = append(part.ids, r.ID)
		}
		p.frames = wire.AppendBatch(p.frames, wire.Batch{Collection: t.name, Records: page.Records})
		p.records, p.bytes = p.records+len(page.Records), p.bytes+page.Bytes
	}
	return true, nil
}
