package poll

import (
	"context"
	"time"

	"github.com/syncline/syncline/internal/store"
)

func (r *Runner) loadJournal(ctx context.Context) error {
	return r.Store.View(ctx, r.Collection, func(snap *store.Snapshot) error {
		parts, err := readCursors[Health](snap, r.Cursor(healthPrefix))
		if err != nil {
			return err
		}
		health := parts[r.opts.Part.Name]
		r.journal = journal{health: health, earlier: health.Requests, unsaved: map[string][]byte{}, timer: time.NewTimer(whileIdle)}
		// This run will find out for itself.
		r.journal.health.DownSince, r.journal.health.PausedUntil, r.journal.health.ListError = time.Time{}, time.Time{}, ""
		if r.journal.health != health {
			r.journal.saveWithin(whileBusy)
		}
		// So will any other part that still runs, and one that does not can never say that the trouble is over.
		for name, part := range parts {
			if name != r.opts.Part.Name && part.ListError != "" {
				part.ListError = ""
				r.journal.note(healthPrefix+name, encode(part), soon)
			}
		}
		r.journal.failures, err = readCursors[Failure](snap, r.Cursor(failurePrefix))
		return err
	})
}

// keepSaving saves the journal whenever it is due, until done is closed or ctx ends.
func (r *Runner) keepSaving(ctx context.Context, done <-chan struct{}) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-done:
			return nil
		case <-r.journal.timer.C:
		}
		if err := r.save(ctx); err != nil && !passing(err) {
			return err
		}
	}
}

// save stores the journal. It empties it under the write lock, so that a
// device's state is never stored over a later one.
func (r *Runner) save(ctx context.Context) error {
	// One at a time, so that all that was noted is durable when any returns.
	r.saving.Lock()
	defer r.saving.Unlock()
	r.mu.Lock()
	idle := r.journal.due.IsZero()
	r.mu.Unlock()
	if idle {
		return nil
	}
	var taken map[string][]byte
	err := r.Store.Update(ctx, r.Collection, func(tx *store.Tx) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		j := &r.journal
		taken, j.unsaved, j.due = j.unsaved, map[string][]byte{}, time.Time{}
		j.health.Requests = j.earlier + r.gate.passed.Load()
		taken[healthPrefix+r.opts.Part.Name] = encode(j.health)
		taken[sharedPrefix+r.opts.Part.Name] = r.scheduler.SourceState()
		for name, value := range taken {
			tx.SetCursor(r.Cursor(name), value)
		}
		return nil
	})
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		// An older state than the one stored since would only repeat a query.
		for name, value := range taken {
			if _, newer := r.journal.unsaved[name]; !newer {
				r.journal.unsaved[name] = value
			}
		}
		r.journal.due = time.Time{}
		r.journal.saveWithin(whileBusy)
	}
	return err
}
