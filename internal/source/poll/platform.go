package poll

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/poll/fetch"
	"github.com/syncline/syncline/internal/store"
)

// storedTraits are what a platform has shown of itself to one form of request.
type storedTraits struct {
	fetch.Traits
	Request string `json:"request"`
}

// connect gives the runner a fetcher that knows what earlier ones have learned of the
// platform, and keeps the source's secrets out of its errors. The target must be open.
func (r *Runner) connect(ctx context.Context, opts fetch.Options) error {
	err := r.Store.View(ctx, r.Collection, func(snap *store.Snapshot) (err error) {
		opts.Traits, err = r.loadTraits(snap)
		return err
	})
	if err != nil {
		return err
	}
	opts.Pace, opts.Transport, opts.Secrets = r.throttle.pass, r.opts.Transport, r.secrets
	opts.URL, opts.Store = r.config.URL.Reveal(), r.TokenStore
	opts.Trace, opts.Columns, opts.Retry = r.opts.Trace, r.columnsOf, r.retry
	settings := *r.config
	settings.Decoding = r.Reader.Decoding()
	r.fetcher, err = fetch.New(r.Name, &settings, opts)
	return err
}

func (s *Source) loadTraits(snap *store.Snapshot) (fetch.Traits, error) {
	stored, err := job.Load[storedTraits](snap, s.Cursor(traitsCursor))
	switch {
	case err != nil || stored.Request == s.requestDigest():
		return stored.Traits, err
	case stored.Request != "":
		return fetch.Traits{Unproven: stored.Unproven, UnprovenEmpty: stored.UnprovenEmpty}, nil
	}
	// Format 1 kept no traits, and took an answer for whole without proof.
	for cursor, err := range snap.Cursors(store.Range{Prefix: s.Cursor(statePrefix)}) {
		return fetch.Traits{Unproven: err == nil && len(cursor.Value) > 0 && cursor.Value[0] == 1}, err
	}
	return fetch.Traits{}, nil
}

// requestDigest sums up the keys that bear on which rows an answer holds.
func (s *Source) requestDigest() string {
	c := s.config
	body, _ := c.Content()
	digest := sha256.Sum256(
		fmt.Appendf(nil, "%q %q %v %q %q %t", c.URL.Reveal(), body, c.Paged, c.Records, c.TimeFormat, c.InclusiveEnd),
	)
	return fmt.Sprintf("%x", digest[:8])
}

// learnPlatform passes on what the fetcher has learned.
func (r *Runner) learnPlatform() {
	r.mu.Lock()
	defer r.mu.Unlock()
	traits, within := r.fetcher.Traits(), whileBusy
	if traits == r.traits {
		return
	}
	if traits.Unproven != r.traits.Unproven || traits.UnprovenEmpty != r.traits.UnprovenEmpty {
		within = 0
	}
	r.traits = traits
	r.scheduler.SetRanges(traits.Longest(), traits.Trusted())
	r.scheduler.SetMostRows(time.Now(), traits.MostRows)
	r.setLater(traitsCursor, encode(storedTraits{traits, r.requestDigest()}), within)
}

// refetchUnproven orders the history to be fetched again that a limit may have cut before it was known.
func (r *Runner) refetchUnproven(ctx context.Context) error {
	if !r.fetcher.Traits().OwesHistory() || !r.History {
		return nil
	}
	r.mu.Lock()
	origin := r.scheduler.Origin()
	r.mu.Unlock()
	if origin.IsZero() {
		return nil
	}
	err := r.Control().Refetch(ctx, origin, time.Time{})
	if isTemporary(err) {
		return nil // The next query tries again.
	} else if err == nil {
		r.log.Warn(
			"the platform cuts its answers short, so the history that was fetched before this was known is fetched again",
		)
		r.fetcher.Proven()
		r.ordered.Store(true)
	}
	return err
}
