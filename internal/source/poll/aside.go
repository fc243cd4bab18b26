package poll

import (
	"context"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// RetryAside reads the rows set aside again, and returns how many it has stored.
func (s *Source) RetryAside(ctx context.Context) (int, error) {
	r, ledger, err := s.newRepairer(ctx, Options{}, false)
	if err != nil {
		return 0, err
	}
	return r.retryAside(ctx, ledger.Changed)
}

func (s *Source) retryAside(ctx context.Context, mapped time.Time) (int, error) {
	stored, err := s.Target.RetryAside(ctx, mapped)
	if err != nil {
		return stored, err
	}
	return stored, s.refetchOverflow(ctx)
}

// DropAside forgets the rows set aside, and returns how many there were.
func (s *Source) DropAside(ctx context.Context) (int, error) {
	dropped, err := s.Target.DropAside(ctx)
	if err != nil {
		return dropped, err
	}
	return dropped, s.refetchOverflow(ctx)
}

// refetchOverflow orders the rows that found no room aside to be fetched again, once there is some.
func (s *Source) refetchOverflow(ctx context.Context) error {
	return s.MakeUpOverflow(ctx, func(from time.Time) error {
		if !s.HasHistory() || from.After(time.Now()) {
			return nil
		}
		return s.Control().Refetch(ctx, from, time.Time{})
	})
}

func (s *Source) describeAside(snap *store.Snapshot, status *Status) error {
	tally, err := s.TallyAside(snap)
	status.Aside, status.AsideOverflow = int(tally.Rows), tally.Overflow()
	return err
}
