package flow

import (
	"context"
	"hash"
	"time"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// input is the lines that a service is given.
type input struct {
	spool
	digest hash.Hash
	line   []byte
}

func (in *input) add(from, id string, data record.Data) error {
	line := jq.AppendQuote(append(in.line[:0], `{"from":`...), from)
	line = jq.AppendQuote(append(line, `,"id":`...), id)
	if data == nil {
		line = append(line, `,"deleted":true`...)
	} else {
		line = append(append(line, `,"data":`...), data...)
	}
	in.line = append(line, "}\n"...)
	in.digest.Write(in.line)
	return in.write(in.line)
}

// read spools the service's input under its read locks, and notes in a.next how far that goes.
func (a *attempt) read(ctx context.Context) error {
	locking, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	granted := a.limitLockWait(cancel)
	release, err := a.store.ReadLock(locking, a.node.Locks...)
	granted()
	if err != nil {
		return err
	}
	defer release()
	a.result.ReadLock = a.clock.now()
	defer func() { a.result.ReadUnlock = a.clock.now() }()
	for _, table := range a.node.Locks {
		a.result.BytesRead[table] = 0
	}

	now := a.store.Now()
	if err := a.flow.checkClock(now); err != nil {
		return err
	}
	for _, source := range a.reads {
		if err := a.readSource(ctx, source, now); err != nil {
			return err
		}
	}
	for _, p := range a.node.Predecessors {
		if err := a.readOutbox(ctx, &a.flow.services[p], a.progress[p].Outbox); err != nil {
			return err
		}
	}
	if len(a.guarded) == 0 {
		return nil
	}
	return a.view(ctx, a.node.Writes, func(snap *store.Snapshot) error {
		a.readHead = snap.Head()
		return nil
	})
}

// view counts what fn adds to the input as read from the table.
func (a *attempt) view(ctx context.Context, table string, fn func(*store.Snapshot) error) error {
	before := a.input.size
	err := a.store.View(ctx, table, fn)
	a.result.BytesRead[table] += a.input.size - before
	return err
}

func (a *attempt) readSource(ctx context.Context, source *source, now time.Time) error {
	var own stretch
	if source.Collection == a.node.Writes {
		own = a.last.Wrote
	}
	return a.view(ctx, source.Collection, func(snap *store.Snapshot) error {
		r := scan{source: source, snap: snap, now: now, input: &a.input, skipped: &a.result.Skipped}
		err := r.read(ctx, a.last.Reads[source.key], own)
		a.next.Reads[source.key] = r.next
		return err
	})
}

func (a *attempt) readOutbox(ctx context.Context, from *service, box outbox) error {
	name := from.node.Name
	first := max(box.First, a.last.Consumed[name])
	if box.Next > 0 {
		a.next.Consumed[name] = box.Next
	}
	if first >= box.Next {
		return nil
	}
	return a.view(ctx, from.node.Writes, func(snap *store.Snapshot) error {
		chunks := store.Range{From: a.flow.chunkCursor(from, first), To: a.flow.chunkCursor(from, box.Next)}
		for cursor, err := range snap.Cursors(chunks) {
			if err != nil {
				return err
			}
			changes, err := decodeChunk(cursor.Value, "")
			for _, change := range changes {
				if err := a.input.add(name, change.ID, change.Data); err != nil {
					return err
				}
			}
			if err != nil || ctx.Err() != nil {
				return firstCause(ctx, err)
			}
		}
		return nil
	})
}
