package api

import (
	"context"
	"sync"

	"github.com/syncline/syncline/internal/store"
)

// lastJobCursor, in a target collection, holds the latest job with its outcome.
// It commits with the job's records, so a crash before the queue hears of the
// outcome does not apply the job again.
const lastJobCursor = "api/last-job"

// runQueue keeps a worker on each collection that has a backlog, so that a
// locked collection holds up no other.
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
				s.persist(ctx, "apply queued changes to "+collection, func(ctx context.Context) error { return s.drain(ctx, collection) })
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
			if b, err := backlogIn(entry); err != nil {
				return err
			} else if b.Done < b.Accepted {
				names = append(names, entry.ID)
			}
		}
		return nil
	})
	return names, err
}

// drain applies a collection's jobs in the order in which they were accepted.
func (s *Server) drain(ctx context.Context, collection string) error {
	ctx, release, err := s.store.Lease(ctx, "queue/"+collection)
	if err != nil {
		return err
	}
	defer release()
	for {
		next := work{collection: collection}
		if err := s.store.View(ctx, queueCollection, next.load); err != nil || next.job.ID == "" {
			return err
		}
		b, err := parseBatch(next.body)
		if err == nil {
			err = s.store.Update(ctx, collection, func(tx *store.Tx) error { return next.apply(tx, b) })
		}
		if err := next.refuse(err); err != nil {
			return err
		}
		if err := s.store.Update(ctx, queueCollection, next.finish); err != nil {
			return err
		}
	}
}

// work is a collection's oldest waiting job.
type work struct {
	collection string
	number     int64
	job        transaction
	body       []byte
	pieces     []string
}

func (w *work) load(snap *store.Snapshot) error {
	entries, err := snap.Get(w.collection)
	if err != nil {
		return err
	}
	b, err := backlogIn(entries[0])
	if err != nil {
		return err
	}
	w.number = b.Done + 1
	for piece, err := range snap.Cursors(store.Range{Prefix: bodyCursors(w.collection, w.number)}) {
		if err != nil {
			return err
		}
		w.body, w.pieces = append(w.body, piece.Value...), append(w.pieces, piece.Name)
	}
	w.job, err = loadJob(snap.Cursor, jobCursor(w.collection, w.number))
	return err
}

func (w *work) apply(tx *store.Tx, b *batch) error {
	last, err := loadJob(tx.Cursor, lastJobCursor)
	if err != nil {
		return err
	}
	if last.ID == w.job.ID {
		w.job = last
		return nil
	}
	result, err := b.apply(tx)
	if err != nil {
		return err
	}
	w.job.Applied = &result
	return w.job.save(tx, lastJobCursor)
}

// refuse makes an error that no retry would cure the job's outcome, and
// returns any other.
func (w *work) refuse(err error) error {
	problem := refusal(err)
	if problem == nil {
		return err
	}
	kept := *problem
	kept.Conflicts = kept.Conflicts[:min(len(kept.Conflicts), keptConflicts)]
	w.job.Refused = &kept
	return nil
}

func (w *work) finish(tx *store.Tx) error {
	for _, piece := range w.pieces {
		tx.SetCursor(piece, nil)
	}
	tx.SetCursor(jobCursor(w.collection, w.number-keptOutcomes), nil)
	if err := w.job.save(tx, jobCursor(w.collection, w.number)); err != nil {
		return err
	}
	return changeBacklog(tx, w.collection, func(b *backlog) error {
		b.Done = w.number
		b.Bytes -= int64(len(w.body))
		return nil
	})
}
