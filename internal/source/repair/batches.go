// Package repair changes stored readings in bulk: it deletes them, moves them to
// another device, or replaces them with what the platform gives.
//
// Each repair commits in bounded batches of ordinary writes, which peers and
// sinks receive as they do any others. One that is cut short can be run again.
package repair

import (
	"context"
	"errors"
	"slices"

	"github.com/syncline/syncline/internal/store"
)

// A batch ends at either of these.
const (
	batchRecords = 2000
	batchBytes   = 4 << 20
)

// A Collection is where a repair works.
type Collection struct {
	Store *store.Store
	Name  string
	// DryRun takes back each batch instead of committing it.
	DryRun bool
}

var errDryRun = errors.New("a dry run commits nothing")

func (c Collection) update(ctx context.Context, change func(*store.Tx) error) error {
	err := c.Store.Update(ctx, c.Name, func(tx *store.Tx) error {
		err := change(tx)
		if err == nil && c.DryRun {
			return errDryRun
		}
		return err
	})
	if errors.Is(err, errDryRun) {
		return nil
	}
	return err
}

// eachBatch gives change the entries of a range that choose takes, as they
// are under the write lock. No snapshot stays open between batches.
func (c Collection) eachBatch(ctx context.Context, ids store.Range, choose func(store.Entry) bool,
	change func(*store.Tx, []store.Entry) error,
) error {
	for more := true; more; {
		more = false
		var chosen []string
		err := c.Store.View(ctx, c.Name, func(snap *store.Snapshot) error {
			size := 0
			for entry, err := range snap.Scan(ids) {
				if err != nil {
					return err
				}
				if choose(entry) {
					chosen, size = append(chosen, entry.ID), size+len(entry.Data())
				}
				if len(chosen) == batchRecords || size > batchBytes {
					ids, more = ids.After(entry.ID), true
					break
				}
			}
			return nil
		})
		if err != nil || len(chosen) == 0 {
			return err
		}
		err = c.update(ctx, func(tx *store.Tx) error {
			entries, err := tx.Get(chosen...)
			if err != nil {
				return err
			}
			return change(tx, slices.DeleteFunc(entries, func(e store.Entry) bool { return !choose(e) }))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func deletesOf(entries []store.Entry) []store.Change {
	deletes := make([]store.Change, len(entries))
	for i, entry := range entries {
		deletes[i].ID = entry.ID
	}
	return deletes
}
