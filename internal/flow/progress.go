package flow

import (
	"context"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// progress is a service's done marker. It is a cursor in the table that the
// service writes, and commits with its output.
type progress struct {
	// Run is the token of the run in which the service last succeeded.
	Run    string     `json:"run"`
	Result ServiceRun `json:"result"`
	// Reads is keyed by source.key.
	Reads map[string]readState `json:"reads,omitempty"`
	// Consumed holds, for each predecessor, the next chunk to take from its outbox.
	Consumed map[string]int64 `json:"consumed,omitempty"`
	Outbox   outbox           `json:"outbox"`
	Wrote    stretch          `json:"wrote"`
}

// outbox holds the lines that a service printed until all its successors have
// taken them: chunks First to Next-1, each a cursor beside its progress.
type outbox struct {
	First int64 `json:"first"`
	Next  int64 `json:"next"`
}

// stretch is the part of a log that one commit added.
type stretch struct {
	After int64          `json:"after"`
	Head  store.Position `json:"head"`
}

func (s stretch) contains(seq int64) bool { return seq > s.After && seq <= s.Head.Seq }

// in returns the stretch, or none if the log has been restored or rebuilt without it.
func (s stretch) in(snap *store.Snapshot) (stretch, error) {
	if known, err := snap.Knows(s.Head); !known {
		return stretch{}, err
	}
	return s, nil
}

func (f *Flow) progressCursor(s *service) string { return "flow/" + f.Name + "/" + s.node.Name }

func (f *Flow) chunkCursor(s *service, chunk int64) string {
	return fmt.Sprintf("%s/%016x", f.progressCursor(s), chunk)
}

// loadProgress returns the progress of the wanted services, and zero for the rest.
func (r *Runner) loadProgress(ctx context.Context, f *Flow, wanted func(*service) bool) ([]progress, error) {
	byTable := map[string][]int{}
	for i := range f.services {
		if s := &f.services[i]; wanted(s) {
			byTable[s.node.Writes] = append(byTable[s.node.Writes], i)
		}
	}
	all := make([]progress, len(f.services))
	for table, services := range byTable {
		err := r.store.View(ctx, table, func(snap *store.Snapshot) (err error) {
			for _, i := range services {
				all[i], err = job.Load[progress](snap, f.progressCursor(&f.services[i]))
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func everyService(*service) bool { return true }

// nextValid returns the first time since the last run began at which a
// deferred record becomes valid, or zero.
func (r *Runner) nextValid(ctx context.Context, f *Flow, last *Run) (time.Time, error) {
	next := last.DeferredUntil // A service that failed has left no progress.
	all, err := r.loadProgress(ctx, f, (*service).defers)
	for _, p := range all {
		for _, state := range p.Reads {
			if state.Due.After(last.StartedAt) {
				next = earliest(next, state.Due)
			}
		}
	}
	return next, err
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
