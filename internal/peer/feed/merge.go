package feed

import (
	"errors"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// Screened is a batch sorted into what may be merged and what may not.
type Screened struct {
	Records []store.Incoming
	Refused []wire.Refusal
	// Future is the record that is dated furthest ahead of the clock, if any is.
	Future *wire.Future
}

// Screen checks all that a peer's records claim, and reuses the batch's memory.
// It needs no lock, so it can run while the batch before is being written.
func Screen(batch wire.Batch, scope auth.Scope, rules store.Rules, now time.Time) Screened {
	s := Screened{Records: batch.Records[:0]}
	latest := now.Add(tolerance)
	for _, r := range batch.Records {
		if err := check(r, scope, rules); err != nil {
			s.Refused = append(s.Refused, wire.Refusal{ID: r.ID, Reason: err.Error()})
			continue
		}
		s.Records = append(s.Records, r)
		for _, v := range r.Versions {
			if v.UpdatedAt.After(latest) {
				latest = v.UpdatedAt
				s.Future = &wire.Future{
					Collection: batch.Collection,
					ID:         r.ID,
					UpdatedAt:  latest,
					ReceivedAt: now.UTC(),
				}
			}
		}
	}
	return s
}

var errUnsendable = fmt.Errorf(
	"its concurrent versions are over %d, or too large together: resolve the conflict where it is held",
	wire.MaxVersions,
)

func check(r store.Incoming, scope auth.Scope, rules store.Rules) error {
	switch {
	case !scope.Contains(r.ID):
		return errors.New("the id is outside what the link may write")
	case len(r.Versions) == 0:
		return errUnsendable
	}
	for _, v := range r.Versions {
		if refusal, refused := errors.AsType[*store.RecordError](rules.Check(r.ID, v.Data)); refused {
			return refusal.Err
		}
		if v.Deleted() {
			continue
		}
		if compact, err := record.ParseData(v.Data); err != nil {
			return err
		} else if len(compact) != len(v.Data) {
			return errors.New("data is not compact JSON")
		}
	}
	return nil
}

// Merge stores records under a tag, and counts those that brought something new.
//
// back is how far this log has been sent the other way. If that was all of it,
// and the merge logged nothing but echoes, back moves past them unread.
func Merge(tx *store.Tx, tag uint64, records []store.Incoming, back *store.Position) (changed int, err error) {
	onlyEchoes := back.Seq == tx.Head().Seq
	outcomes, err := tx.Merge(tag, records...)
	if err != nil {
		return 0, err
	}
	for _, outcome := range outcomes {
		if outcome != store.Unchanged {
			changed++
		}
		onlyEchoes = onlyEchoes && outcome != store.Updated
	}
	if onlyEchoes {
		*back = tx.Head()
	}
	return changed, nil
}
