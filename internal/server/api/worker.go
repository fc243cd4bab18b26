package api

import (
	"context"
	"sync"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// lastBatchCursor, in a target collection, holds the latest batch with its outcome.
// It commits with the batch's records, so a crash before the queue hears of the
// outcome does not apply the batch again.
const lastBatchCursor = "api/last-job"

// runQueue keeps a worker on each collection that has a backlog, so that a
// locked collection delays no other.
func (s *Server) runQueue(ctx context.Context) error {
	watcher, err := s.store.Watch(queueCollection)
	if err != nil {
		return err
	}
	defer watcher.Close()
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	busy, finished := map[string]bool{}, make(chan string)
	for {
		waiting, err := s.backloggedCollections(ctx)
		if err != nil {
			return err
		}
		for _, collection := range waiting {
			if busy[collection] {
				continue
			}
			busy[collection] = true
			workers.Go(func() {
				s.supervise(
					ctx, "queue/"+collection, func(ctx context.Context) error { return s.drain(ctx, collection) },
				)
				select {
				case finished <- collection:
				case <-ctx.Done():
				}
			})
		}
		select {
		case <-watcher.C:
		case collection := <-finished:
			delete(busy, collection)
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *Server) backloggedCollections(ctx context.Context) (names []string, err error) {
	err = s.store.View(ctx, queueCollection, func(snap *store.Snapshot) error {
		for entry, err := range snap.Scan(store.Range{}) {
			if err != nil {
				return err
			}
			if b, err := job.Decode[backlog](entry.ID, entry.Data()); err != nil {
				return err
			} else if b.Done < b.Accepted {
				names = append(names, entry.ID)
			}
		}
		return nil
	})
	return names, err
}

// drain applies a collection's batches in the order in which they were accepted.
func (s *Server) drain(ctx context.Context, collection string) error {
	ctx, release, err := s.store.Lease(ctx, "queue/"+collection)
	if err != nil {
		return err
	}
	defer release()
	for {
		next := work{backlog: s.backlog(collection)}
		if err := s.store.View(ctx, queueCollection, next.load); err != nil || next.queued.ID == "" {
			return err
		}
		b, err := parseBatch(next.body)
		if err == nil {
			err = s.store.Update(ctx, collection, func(tx *store.Tx) error { return next.apply(tx, b) })
		}
		if err := next.refuse(err); err != nil {
			return err
		}
		if err := next.backlog.Give(ctx, next.finish); err != nil {
			return err
		}
	}
}

// work is a collection's oldest waiting batch.
type work struct {
	backlog job.Orders[backlog]
	number  int64
	queued  transaction
	body    []byte
	pieces  []string
}

func (w *work) load(snap *store.Snapshot) error {
	b, err := w.backlog.In(snap)
	if err != nil {
		return err
	}
	w.number = b.Done + 1
	for piece, err := range snap.Cursors(store.Range{Prefix: bodyCursors(w.backlog.ID, w.number)}) {
		if err != nil {
			return err
		}
		w.body, w.pieces = append(w.body, piece.Value...), append(w.pieces, piece.Name)
	}
	w.queued, err = job.Load[transaction](snap, batchCursor(w.backlog.ID, w.number))
	return err
}

func (w *work) apply(tx *store.Tx, b *batch) error {
	last, err := job.Load[transaction](tx, lastBatchCursor)
	if err != nil {
		return err
	}
	if last.ID == w.queued.ID {
		w.queued = last
		return nil
	}
	result, err := b.apply(tx)
	if err != nil {
		return err
	}
	w.queued.Applied = &result
	return job.Save(tx, lastBatchCursor, w.queued)
}

// refuse makes an error that no retry would cure the batch's outcome, and
// returns any other.
func (w *work) refuse(err error) error {
	problem := refusal(err)
	if problem == nil {
		return err
	}
	kept := *problem
	kept.Conflicts = kept.Conflicts[:min(len(kept.Conflicts), keptConflicts)]
	w.queued.Refused = &kept
	return nil
}

func (w *work) finish(tx *store.Tx, b *backlog) error {
	for _, piece := range w.pieces {
		tx.SetCursor(piece, nil)
	}
	tx.SetCursor(batchCursor(w.backlog.ID, w.number-keptOutcomes), nil)
	b.Done = w.number
	b.Bytes -= int64(len(w.body))
	return job.Save(tx, batchCursor(w.backlog.ID, w.number), w.queued)
}
