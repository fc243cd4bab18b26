package flow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// systemCollection holds each flow's state and runs as cursors, and its request.
const systemCollection = "_flows"

// state is what a flow's triggers and its next run go by. It is written under
// the flow's lease, as a run starts and as it ends.
type state struct {
	// Identity keeps this flow's idempotency keys apart from other nodes'.
	Identity string `json:"identity"`
	// Last is the latest run, without its services. Token marks their commits.
	Last  Run    `json:"last"`
	Token string `json:"token"`
	// Forgotten is the last run that has left the history.
	Forgotten       int64 `json:"forgotten"`
	Failures        int64 `json:"failures"`
	MissedDeadlines int64 `json:"missedDeadlines"`

	// As the last run began: where the watched collections ended, the interval's
	// latest tick, and the fingerprint of the latest request.
	Seen     map[string]store.Position `json:"seen,omitempty"`
	Ticked   time.Time                 `json:"ticked,omitzero"`
	Answered string                    `json:"answered"`
}

func (f *Flow) stateCursor() string { return "state/" + f.Name }

// A run is kept twice: without its services, so that a list of runs never reads them, and whole.
func (f *Flow) runCursor(number int64) string { return fmt.Sprintf("run/%s/%016x", f.Name, number) }

func (f *Flow) wholeRunCursor(number int64) string { return "whole-" + f.runCursor(number) }

func (r *Runner) loadState(ctx context.Context, f *Flow) (state, error) {
	return job.Fetch[state](ctx, r.store, systemCollection, f.stateCursor())
}

// save stores the state and, if one has just stopped, the run.
func (r *Runner) save(ctx context.Context, f *Flow, st *state, run *Run) error {
	return r.store.Update(ctx, systemCollection, func(tx *store.Tx) error {
		if run != nil {
			st.Last = run.withoutServices()
		}
		if run != nil && !run.Status.unfinished() {
			st.count(run)
			err := errors.Join(
				job.Save(tx, f.runCursor(run.Number), st.Last), job.Save(tx, f.wholeRunCursor(run.Number), run),
			)
			if err != nil {
				return err
			}
			for st.Forgotten < run.Number-int64(f.Config.History) {
				st.Forgotten++
				tx.SetCursor(f.runCursor(st.Forgotten), nil)
				tx.SetCursor(f.wholeRunCursor(st.Forgotten), nil)
			}
		}
		return job.Save(tx, f.stateCursor(), st)
	})
}

func (st *state) count(run *Run) {
	if run.Status == Failed {
		st.Failures++
	}
	if run.MissedDeadline {
		st.MissedDeadlines++
	}
}

func (r Run) withoutServices() Run {
	r.Order, r.Services, r.Partitions = nil, nil, nil
	return r
}

// History returns up to limit runs, newest first, without their services.
func (r *Runner) History(ctx context.Context, f *Flow, limit int) ([]Run, error) {
	runs := []Run{}
	err := r.eachRun(ctx, f, 0, brief, func(run *Run) bool {
		runs = append(runs, run.withoutServices())
		return len(runs) < limit
	})
	return runs, err
}

// Lookup returns a run by its number or, given 0, the latest.
func (r *Runner) Lookup(ctx context.Context, f *Flow, number int64) (found *Run, err error) {
	err = r.eachRun(ctx, f, number, whole, func(run *Run) bool {
		found = run
		return false
	})
	switch {
	case err != nil || found != nil:
		return found, err
	case number == 0:
		return nil, fmt.Errorf("flow %q has not run yet: run %w", f.Name, ErrNotFound)
	}
	return nil, fmt.Errorf("run %d of flow %q %w; the last %d are kept", number, f.Name, ErrNotFound, f.Config.History)
}

// detail says whether a run is read with its services.
type detail bool

const brief, whole detail = false, true

// eachRun yields runs from a number, or from the latest, back to the oldest.
func (r *Runner) eachRun(ctx context.Context, f *Flow, number int64, want detail, yield func(*Run) (more bool)) error {
	st, err := r.observeState(ctx, f)
	if err != nil {
		return err
	}
	if number == 0 {
		number = st.Last.Number
	}
	if number == st.Last.Number && st.Last.Status.unfinished() {
		if want == whole {
			all, err := r.loadProgress(ctx, f, everyService)
			if err != nil {
				return err
			}
			st.Last.setResults(f, committed(f, all, st.Token))
		}
		if !yield(&st.Last) {
			return nil
		}
		number--
	}
	return r.store.View(ctx, systemCollection, func(snap *store.Snapshot) error {
		for ; number > st.Forgotten; number-- {
			run, err := loadRun(snap, f, number, want)
			if err != nil || run.Number == 0 || !yield(&run) {
				return err
			}
		}
		return nil
	})
}

// loadRun returns the zero Run for one that is not kept. In format 1 a run may be
// stored only once, whole, under its runCursor.
func loadRun(snap *store.Snapshot, f *Flow, number int64, want detail) (Run, error) {
	if want == whole {
		run, err := job.Load[Run](snap, f.wholeRunCursor(number))
		if err != nil || run.Number != 0 {
			return run, err
		}
	}
	return job.Load[Run](snap, f.runCursor(number))
}

// observeState is loadState for reports. It tells a run that is under way from
// one whose process has died by whether the lease is held.
func (r *Runner) observeState(ctx context.Context, f *Flow) (state, error) {
	st, err := r.loadState(ctx, f)
	if err != nil || st.Last.Status != Running {
		return st, err
	}
	_, release, err := r.store.TryLease(ctx, f.leaseName())
	if errors.Is(err, store.ErrLeaseHeld) || errors.Is(err, fs.ErrPermission) {
		return st, nil
	} else if err != nil {
		return st, err
	}
	defer release()
	st, err = r.loadState(ctx, f)
	if st.Last.Status == Running {
		st.Last.Status = Interrupted
	}
	return st, err
}
