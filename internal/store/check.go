package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/syncline/syncline/internal/record"
)

// ErrDamaged marks stored data that is not as it was written.
var ErrDamaged = errors.New("damaged")

// A checker is a Reader that can check the structure under its rows.
type checker interface {
	Check(ctx context.Context) error
}

// Check reads all of a collection, without blocking writers, and returns its
// counts. The first flaw that it finds is an ErrDamaged.
func (s *Store) Check(ctx context.Context, collection string) (found Stats, err error) {
	err = s.View(ctx, collection, func(snap *Snapshot) error {
		if structure, ok := snap.reader.(checker); ok {
			if err := structure.Check(ctx); err != nil {
				return err
			}
		}
		for entry, err := range snap.decode(snap.reader.BySeq(0, Range{}, false)) {
			if err != nil {
				return err
			}
			if err := entry.check(snap.state.seq); err != nil {
				return fmt.Errorf("record %.80q is %w: %w", entry.ID, ErrDamaged, err)
			}
			found.count(&entry, 1)
		}
		kept := snap.Stats()
		found.ChangedAt, found.Pruned = kept.ChangedAt, kept.Pruned
		if found != kept {
			return fmt.Errorf(
				"the collection is %w: it holds %s, and should hold %s", ErrDamaged, found.counts(), kept.counts(),
			)
		}
		return nil
	})
	return found, err
}

func (s Stats) counts() string {
	return fmt.Sprintf(
		"%d records (%d in conflict) and %d tombstones in %d bytes", s.Records, s.Conflicts, s.Deleted, s.Bytes,
	)
}

func (e Entry) check(head int64) error {
	if e.Seq > head {
		return errors.New("it lies past the end of the log")
	}
	for _, version := range slices.Concat(e.Versions, e.Displaced) {
		if version.Data == nil {
			continue
		}
		if _, err := record.ParseData(version.Data); err != nil {
			return err
		}
	}
	return record.CheckID(e.ID)
}
