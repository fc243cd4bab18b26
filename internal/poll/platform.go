package poll

import (
	"context"

	"github.com/syncline/syncline/internal/poll/fetch"
)

// newFetcher returns a fetcher that keeps the source's secrets out of its errors.
func (s *Source) newFetcher(_ context.Context, opts fetch.Options) (*fetch.Fetcher, error) {
	opts.Secrets = s.secrets
	return fetch.New(s.Name, s.config, opts)
}
