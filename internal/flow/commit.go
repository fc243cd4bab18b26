package flow

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// errStale refuses output that would overwrite a change which the service has not seen.
var errStale = errors.New("changed while the service was working on it")

// commit writes the output, the read positions and the done marker in one transaction.
func (a *attempt) commit(ctx context.Context) error {
	// Only the wait for the lock is limited, not the writing.
	locking, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	granted := a.limitLockWait(cancel)
	defer granted()

	update := a.store.Update
	if a.output.bytes > chunkBytes {
		update = a.store.UpdateLarge
	}
	// Pruning may be waiting for this service to have read its input.
	err := update(store.UsingReserve(locking), a.node.Writes, func(tx *store.Tx) error {
		granted()
		a.result.WriteLock = a.clock.now()
		a.result.WriteWait = a.result.WriteLock - a.result.ExecDone
		if err := a.write(ctx, tx); err != nil {
			return err
		}
		// The marker cannot know when its own commit ends; the run's history will.
		a.next.Run, a.next.Result = a.token, a.succeeded()
		return job.Save(tx, a.flow.progressCursor(a.service), a.next)
	})
	if err == nil {
		a.result = a.succeeded()
	}
	return err
}

func (a *attempt) succeeded() ServiceRun {
	result := a.result
	result.Status, result.WriteUnlock = Succeeded, a.clock.now()
	result.BytesWritten, result.RecordsWritten = a.output.bytes, a.output.records
	return result
}

func (a *attempt) write(ctx context.Context, tx *store.Tx) error {
	before := tx.Head()
	known, err := tx.Knows(a.readHead)
	if err != nil {
		return err
	} else if !known {
		return fmt.Errorf("%s %w", a.node.Writes, errStale)
	}
	a.next.Outbox = a.trimOutbox(tx)
	for chunk, err := range a.output.chunks() {
		err = firstCause(ctx, err)
		if err != nil {
			return err
		}
		if len(a.node.Successors) > 0 {
			tx.SetCursor(a.flow.chunkCursor(a.service, a.next.Outbox.Next), chunk)
			a.next.Outbox.Next++
		}
		changes, err := decodeChunk(chunk, a.prefix)
		if err == nil {
			err = a.checkFresh(tx, changes, stretch{After: a.readHead.Seq, Head: before})
		}
		if err == nil {
			_, err = tx.Write(changes...)
		}
		if err != nil {
			return err
		}
	}
	a.next.Wrote = stretch{After: before.Seq, Head: tx.Head()}
	return nil
}

// checkFresh fails if a record that the service reads was changed meanwhile.
func (a *attempt) checkFresh(tx *store.Tx, changes []store.Change, meanwhile stretch) error {
	if len(a.guarded) == 0 || meanwhile.After == meanwhile.Head.Seq {
		return nil
	}
	var ids []string
	for _, change := range changes {
		if slices.ContainsFunc(a.guarded, func(prefix string) bool { return strings.HasPrefix(change.ID, prefix) }) {
			ids = append(ids, change.ID)
		}
	}
	entries, err := tx.Get(ids...)
	for _, entry := range entries {
		if meanwhile.contains(entry.Seq) {
			return fmt.Errorf("record %q of %s %w", entry.ID, a.node.Writes, errStale)
		}
	}
	return err
}

// trimOutbox drops the chunks that every successor has taken. If the table was
// restored, it also skips the numbers of lost chunks that a successor has taken.
func (a *attempt) trimOutbox(tx *store.Tx) outbox {
	box, least := a.last.Outbox, int64(math.MaxInt64)
	for _, successor := range a.node.Successors {
		consumed := a.progress[successor].Consumed[a.node.Name]
		least, box.Next = min(least, consumed), max(box.Next, consumed)
	}
	for ; box.First < min(least, box.Next); box.First++ {
		tx.SetCursor(a.flow.chunkCursor(a.service, box.First), nil)
	}
	return box
}
