package poll

import (
	"context"
	"errors"
	"time"
)

// RetryAside reads the named rows set aside again, or all, and returns how many it has stored.
func (s *Source) RetryAside(ctx context.Context, ids ...string) (int, error) {
	r, _, err := s.newRepairer(ctx, Options{}, false)
	if err != nil {
		return 0, err
	}
	return r.retryAside(ctx, ids...)
}

func (s *Source) retryAside(ctx context.Context, ids ...string) (int, error) {
	stored, err := s.Target.RetryAside(ctx, ids...)
	return stored, errors.Join(err, s.refetchOverflow(ctx))
}

// DropAside forgets the named rows set aside, or all, and returns how many there were.
func (s *Source) DropAside(ctx context.Context, ids ...string) (int, error) {
	dropped, err := s.Target.DropAside(ctx, ids...)
	return dropped, errors.Join(err, s.refetchOverflow(ctx))
}

// refetchOverflow orders the rows that found no room aside to be fetched again, once there is some.
func (s *Source) refetchOverflow(ctx context.Context) error {
	return s.MakeUpOverflow(ctx, func(from time.Time) error {
		if !s.History || from.After(time.Now()) {
			return nil
		}
		return s.Control().Refetch(ctx, from, time.Time{})
	})
}
