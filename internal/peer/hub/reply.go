package hub

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// reply reports on the pushed batches, then sends what the caller lacks.
func (x *exchange) reply(ctx context.Context) error {
	x.out.Header().Set("Content-Type", wire.MediaType)
	if x.hello.Heartbeat() > 0 {
		x.out.Header().Set("X-Accel-Buffering", "no") // or nginx would keep the beats
	}
	welcome := wire.Welcome{Identity: x.hub.Identity, Clock: time.Now().Unix()}
	if !x.agreed {
		welcome.Grant = &x.grant
	}
	// The results are settled first, so that a failing store gets a status of its own.
	opening, err := x.appendResults(ctx, wire.AppendMessage([]byte(wire.Preamble), welcome))
	if err != nil {
		return err
	}
	if err := x.send(opening); err != nil {
		return err
	}
	if x.agreed && !x.over {
		if err := x.serve(ctx); err != nil {
			return err
		}
	}
	if !x.hello.Follow {
		x.hub.recorder.flush(ctx)
	}
	if slices.ContainsFunc(x.topics, func(t *topic) bool { return t.result.Failed }) {
		return nil // See wire.Result.Failed.
	}
	return x.send(wire.AppendFrame(nil, wire.KindEnd, nil))
}

func (x *exchange) appendResults(ctx context.Context, buf []byte) ([]byte, error) {
	for _, t := range x.topics {
		// A topic that is only named costs no read, so a caller can leave a damaged collection out.
		if !t.checked && !t.ended() && (t.Pull != nil || len(t.Seen) > 0) {
			err := x.hub.Store.View(ctx, t.Collection, func(snap *store.Snapshot) error {
				t.idle, t.pruned = t.reader.After.Seq == snap.Head().Seq, snap.Stats().Pruned
				return t.check(snap, snap.Head())
			})
			if err := x.endTopic(ctx, t, err); err != nil {
				return nil, err
			}
		}
		if err := x.warnOfPruning(ctx, t); err != nil {
			return nil, err
		}
		if t.ended() || t.result.Stored != nil || !t.result.PrunedThrough.IsZero() ||
			t.result.Checked != (store.Position{}) {
			buf = wire.AppendMessage(buf, t.result)
		}
	}
	return buf, nil
}

func (x *exchange) serve(ctx context.Context) error {
	pulls := slices.DeleteFunc(slices.Clone(x.topics), func(t *topic) bool { return t.Pull == nil })
	for _, t := range pulls {
		x.acknowledge(t)
		if err := x.sendWanted(ctx, t); err != nil {
			return err
		}
	}
	if err := x.offer(ctx, time.Now()); err != nil {
		return err
	}
	behind := slices.DeleteFunc(slices.Clone(pulls), func(t *topic) bool { return t.idle || t.ended() })
	if err := x.catchUp(ctx, behind); err != nil {
		return err
	}
	if x.hello.Heartbeat() > 0 && !x.over {
		if err := x.waitForChanges(ctx, pulls); err != nil {
			return err
		}
	}
	return x.tellProgress(pulls, 1)
}

// catchUp sends the topics' changes, a batch of each in turn, so that a long
// backlog in one does not delay the others. Batches grow, so that a link that
// is soon cut still gains something, and a good one needs few commits.
func (x *exchange) catchUp(ctx context.Context, topics []*topic) error {
	budget := feed.Budget{
		Bytes:   min(max(x.hello.BatchBytes, 256), wire.UsualBatchBytes),
		Records: wire.MaxBatchRecords,
		Must:    true,
	}
	for ; len(topics) > 0; budget.Bytes = min(2*budget.Bytes, wire.UsualBatchBytes) {
		var unfinished []*topic
		for _, t := range topics {
			err := x.sendPage(ctx, t, func(snap *store.Snapshot) (b wire.Batch, err error) {
				page, through, err := feed.Read(snap, t.reader.After, t.reader.Filter, budget)
				t.reader.After = through
				if err == nil && len(page.Records) > 0 {
					t.told, t.delivered = through, true
				}
				return wire.Batch{Through: through, Records: page.Records}, err
			})
			if err != nil || t.ended() {
				return err
			}
			if t.reader.After.Seq < t.reader.After.Head {
				unfinished = append(unfinished, t)
			}
		}
		topics = unfinished
		if len(topics) > 0 {
			// A long stretch of the log without a record must not look like silence.
			if err := x.tellProgress(topics, 1); err != nil {
				return err
			}
			if err := x.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *exchange) sendWanted(ctx context.Context, t *topic) error {
	budget := feed.Budget{Bytes: wire.UsualBatchBytes, Records: wire.MaxBatchRecords, Must: true}
	for ids := t.Pull.Want; len(ids) > 0 && !t.ended(); {
		x.over = true
		err := x.sendPage(ctx, t, func(snap *store.Snapshot) (wire.Batch, error) {
			page, used, err := feed.Fetch(snap, ids, t.reader.Scope, budget)
			ids = ids[used:]
			return wire.Batch{
				Through: store.Position{Epoch: snap.Head().Epoch, Head: snap.Head().Head},
				Records: page.Records,
			}, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sendPage sends the batch that read returns, unless it is empty, or why the topic has ended.
// While it waits on the network it keeps neither a snapshot nor the records.
func (x *exchange) sendPage(ctx context.Context, t *topic, read func(*store.Snapshot) (wire.Batch, error)) error {
	if err := x.hub.paging.Acquire(ctx, 1); err != nil {
		return err
	}
	var frame []byte
	err := x.hub.Store.View(ctx, t.Collection, func(snap *store.Snapshot) error {
		batch, err := read(snap)
		batch.Collection = t.Collection
		if err == nil && len(batch.Records) > 0 {
			frame = wire.AppendBatch(nil, batch)
		}
		return err
	})
	x.hub.paging.Release(1)
	if err := x.endTopic(ctx, t, err); err != nil {
		return err
	}
	if t.ended() {
		frame = wire.AppendMessage(
			nil, wire.Result{Collection: t.Collection, Lost: t.result.Lost, Failed: t.result.Failed},
		)
	}
	if frame == nil {
		return nil
	}
	x.over = true
	return x.send(frame)
}

// tellProgress sends an empty batch for each topic whose pull has passed at
// least so many entries that were not for the caller.
func (x *exchange) tellProgress(topics []*topic, least int64) error {
	for _, t := range topics {
		if t.reader.After.Seq-t.told.Seq < least || t.ended() {
			continue
		}
		t.told = t.reader.After
		if err := x.send(wire.AppendBatch(nil, wire.Batch{Collection: t.Collection, Through: t.told})); err != nil {
			return err
		}
		if !t.delivered {
			x.acknowledge(t)
		}
	}
	return nil
}

// acknowledge records that the caller has all that it is due, up to what it was told.
func (x *exchange) acknowledge(t *topic) {
	collection := t.Collection
	r := receipt{
		Reader:  feed.Reader{After: t.told, Filter: t.reader.Filter},
		At:      time.Now().UTC(),
		Refused: t.Pull.Refused,
	}
	x.note(func(v *edgeState) { v.acknowledge(collection, r) })
}

func (x *exchange) send(frames []byte) error {
	_, err := x.out.Write(frames)
	return gone(err)
}

func (x *exchange) flush() error { return gone(http.NewResponseController(x.out).Flush()) }

// gone marks a failure to write as the caller's leaving, which is no fault of this node.
func gone(err error) error {
	if err != nil {
		return errors.Join(context.Canceled, err)
	}
	return nil
}
