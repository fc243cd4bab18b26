// Package keep confines a node to its disk: it prunes collections to their age
// or size, and watches the space that is left.
//
// Pruning is local, and nobody hears of it. It drops only what every reader has
// received, and what it has dropped goes into the collection's store.Horizon.
package keep

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// usualBatch is how many records one commit drops, unless the disk has no room to log that.
const usualBatch = 2000

// A Collection is one that has a keep.
type Collection struct {
	Store *store.Store
	Name  string
	Keep  config.Keep
	// Claims returns the claims of all its readers as they stand.
	Claims func(context.Context) ([]store.Claim, error)
	// Dropped, if set, may note what is being pruned, in the same transaction.
	Dropped func(*store.Tx, []store.Entry) error
}

// A Report says how pruning stands.
type Report struct {
	Collection string `json:"collection"`
	Keep       string `json:"keep"`
	// Dropped counts the records that a call of Prune dropped.
	Dropped   int64     `json:"dropped,omitempty"`
	ClaimedBy []Claimed `json:"heldBy"`
	// AtLeast says that the counts in ClaimedBy cover only the oldest records, or the first of those set aside.
	AtLeast bool `json:"atLeast,omitempty"`
}

func (s *sweep) report() Report {
	claimed := slices.DeleteFunc(append([]Claimed{}, s.claimed...), func(c Claimed) bool { return c.Records == 0 })
	return Report{Collection: s.Name, Keep: s.Keep.String(), ClaimedBy: claimed, AtLeast: !s.done() || s.partial}
}

// surveyedAside is how much of a list of records set aside a survey reads, since every scrape makes one.
const surveyedAside = 2000

// Survey says whom pruning waits for. It is quick, and changes nothing.
func (c Collection) Survey(ctx context.Context) (Report, error) {
	s, err := c.begin(ctx, true)
	if err != nil || s.done() {
		return s.report(), err
	}
	err = s.loadClaims(ctx, surveyedAside)
	if err == nil {
		_, err = s.scan(ctx, scanEntries)
	}
	return s.report(), err
}

// Prune drops all that is past keep and that nobody claims, and frees its space.
func (c Collection) Prune(ctx context.Context) (Report, error) { return c.prune(ctx, true) }

func (c Collection) prune(ctx context.Context, dated bool) (Report, error) {
	s, err := c.begin(ctx, dated)
	if err == nil && !s.done() {
		err = s.loadClaims(ctx, math.MaxInt)
	}
	var dropped int64
	for more := true; more && err == nil; more = !s.done() {
		var free []store.Entry
		if !s.done() {
			free, err = s.scan(ctx, usualBatch)
		}
		if err == nil && (len(free) > 0 || s.changed) {
			var count int64
			count, err = s.drop(ctx, free)
			dropped += count
		}
	}
	if dropped > 0 && err == nil {
		err = c.Store.Reclaim(ctx, c.Name)
	}
	report := s.report()
	report.Dropped = dropped
	return report, err
}

// drop takes smaller batches when the disk is too full for a commit. The ledger
// goes with the last, since it may count all the entries as gone.
func (s *sweep) drop(ctx context.Context, entries []store.Entry) (count int64, err error) {
	for batch := len(entries); ; {
		batch = min(batch, len(entries))
		var dropped []store.Entry
		err := s.Store.Update(ctx, s.Name, func(tx *store.Tx) (err error) {
			dropped, err = tx.Prune(entries[:batch]...)
			if err == nil && s.Dropped != nil {
				err = s.Dropped(tx, dropped)
			}
			if err == nil && batch == len(entries) {
				err = job.Save(tx, ledgerCursor, s.ledger)
			}
			return err
		})
		if errors.Is(err, store.ErrDiskFull) && batch > 1 {
			if err := s.Store.Reclaim(ctx, s.Name); err != nil && !errors.Is(err, store.ErrDiskFull) {
				return count, err
			}
			batch = (batch + 3) / 4
			continue
		} else if err != nil {
			return count, err
		}
		count += int64(len(dropped))
		entries = entries[batch:]
		if len(entries) == 0 {
			s.changed = false
			return count, nil
		}
	}
}

const (
	every = time.Second
	// A collection rests for restAfterFailure after a failure. After a sweep that dropped
	// nothing, it rests restFactor times as long as the sweep took.
	restAfterFailure = 10 * time.Second
	restFactor       = 100
)

// Run prunes the collections that list returns, until ctx ends.
func Run(ctx context.Context, list func(context.Context) ([]Collection, error), log *slog.Logger) error {
	type state struct {
		job.Health
		notBefore time.Time
	}
	states := map[string]state{}
	// What appears while this runs is new, whatever the clock has written on it.
	for first := true; ; first = false {
		collections, err := list(ctx)
		if err != nil {
			return err
		}
		for _, c := range collections {
			s, began := states[c.Name], time.Now()
			if began.Before(s.notBefore) {
				continue
			}
			report, err := c.prune(ctx, first)
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case err != nil:
				if s.Fail(began, err) {
					log.Error("cannot prune", "collection", c.Name, "error", err)
				}
				s.notBefore = time.Now().Add(restAfterFailure)
			case report.Dropped > 0:
				s = state{}
				log.Debug("pruned", "collection", c.Name, "records", report.Dropped)
			default:
				s = state{notBefore: began.Add(min(restFactor*time.Since(began), time.Minute))}
			}
			states[c.Name] = s
		}
		if err := job.Sleep(ctx, every); err != nil {
			return err
		}
	}
}
