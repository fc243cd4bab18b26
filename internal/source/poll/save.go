package poll

import (
	"context"
	"maps"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// How long what a crash may harmlessly lose can wait to be stored. An idle
// node spares its flash; news of trouble reaches status at once.
const (
	soon      = 200 * time.Millisecond
	whileBusy = 5 * time.Second
	whileIdle = 10 * time.Minute
)

// mostUnsaved bounds the cursors that wait in memory, and so the commit that stores them.
const mostUnsaved = 4000

// setLater has one of the source's cursors stored within some time; nil deletes it. It needs r.mu.
func (r *Runner) setLater(name string, value []byte, within time.Duration) {
	r.unsaved[name] = value
	if len(r.unsaved) == mostUnsaved {
		within = 0
	}
	r.saver.Within(within)
}

// save stores the runner's health and what waits to be stored. It takes those under
// the write lock, so that a device's state is never stored over a later one.
func (r *Runner) save(ctx context.Context) error {
	var taken map[string][]byte
	err := r.Store.Update(ctx, r.Collection, func(tx *store.Tx) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		taken, r.unsaved = r.unsaved, map[string][]byte{}
		for name, value := range taken {
			tx.SetCursor(r.Cursor(name), value)
		}
		tx.SetCursor(r.Cursor(sharedPrefix+r.opts.Part.name()), r.scheduler.SourceState())
		return job.Save(tx, r.Cursor(healthPrefix+r.opts.Part.name()), r.currentHealth())
	})
	if err != nil && taken != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		// An older state than the one stored since would only repeat a query.
		maps.Copy(taken, r.unsaved)
		r.unsaved = taken
	}
	return err
}
