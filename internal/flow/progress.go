package flow

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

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

// resumeAt returns where to go on reading a log from p, which is its start if it does not know p.
func resumeAt(snap *store.Snapshot, p store.Position) (int64, error) {
	if known, err := snap.Knows(p); !known {
		return 0, err
	}
	return p.Seq, nil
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
		err := r.store.View(ctx, table, func(snap *store.Snapshot) error {
			for _, i := range services {
				if err := getJSON(snap, f.progressCursor(&f.services[i]), &all[i]); err != nil {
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

// nextValid returns the first time since the last run began at which a record
// that was held back becomes valid, or zero.
func (r *Runner) nextValid(ctx context.Context, f *Flow, last *Run) (time.Time, error) {
	next := last.HeldUntil // a service that failed has left no progress
	all, err := r.loadProgress(ctx, f, (*service).holdsBack)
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

// getJSON leaves into as it is if the cursor is not set.
func getJSON[T any](snap *store.Snapshot, cursor string, into *T) error {
	encoded, err := snap.Cursor(cursor)
	if encoded == nil {
		return err
	}
	if err := json.Unmarshal(encoded, into); err != nil {
		return fmt.Errorf("cursor %q is damaged: %w", cursor, err)
	}
	return nil
}

func setJSON[T any](tx *store.Tx, cursor string, value T) error {
	encoded, err := json.Marshal(value)
	tx.SetCursor(cursor, encoded)
	return err
}
