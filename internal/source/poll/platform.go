package poll

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/source/poll/fetch"
	"github.com/syncline/syncline/internal/store"
)

// storedTraits are what a platform has shown of itself to one form of request.
type storedTraits struct {
	fetch.Traits
	Request string `json:"request"`
}

// newFetcher returns a fetcher that knows what earlier ones have learned of the
// platform, and keeps the source's secrets out of its errors.
func (s *Source) newFetcher(ctx context.Context, opts fetch.Options) (*fetch.Fetcher, error) {
	err := s.Store.View(ctx, s.Collection, func(snap *store.Snapshot) (err error) {
		opts.Traits, err = s.loadTraits(snap)
		return err
	})
	if err != nil {
		return nil, err
	}
	opts.Secrets = s.secrets
	opts.URL, opts.Store = s.config.URL.Reveal(), s.TokenStore
	return fetch.New(s.Name, s.config, opts)
}

func (s *Source) loadTraits(snap *store.Snapshot) (fetch.Traits, error) {
	encoded, err := snap.Cursor(s.Cursor(traitsCursor))
	if err != nil {
		return fetch.Traits{}, err
	}
	if encoded == nil {
		// Format 1 kept no traits, and took an answer for whole without proof.
		for cursor, err := range snap.Cursors(store.Range{Prefix: s.Cursor(statePrefix)}) {
			return fetch.Traits{Unproven: err == nil && len(cursor.Value) > 0 && cursor.Value[0] == 1}, err
		}
		return fetch.Traits{}, nil
	}
	var stored storedTraits
	if err := json.Unmarshal(encoded, &stored); err != nil {
		return fetch.Traits{}, fmt.Errorf("read what is known of the platform: %w", err)
	}
	if stored.Request != s.requestDigest() {
		return fetch.Traits{Unproven: stored.Unproven, UnprovenEmpty: stored.UnprovenEmpty}, nil
	}
	return stored.Traits, nil
}

// requestDigest sums up the keys that bear on which rows an answer holds.
func (s *Source) requestDigest() string {
	c := s.config
	body, _ := c.Content()
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %v %q %q %t", c.URL.Reveal(), body, c.Paged, c.Records, c.TimeFormat, c.InclusiveEnd))
	return fmt.Sprintf("%x", digest[:8])
}

// learnPlatform passes on what the fetcher has learned. If the platform turns out to
// cut its answers, the history that was taken on trust is fetched again.
func (r *Runner) learnPlatform(ctx context.Context) error {
	r.mu.Lock()
	traits := r.fetcher.Traits()
	before := r.journal.traits
	r.journal.traits = traits
	r.scheduler.SetRanges(traits.Longest(), traits.Trusted())
	r.scheduler.SetMostRows(time.Now(), traits.MostRows)
	r.mu.Unlock()
	if traits == before {
		return nil
	}
	if limits := traits.Limits; limits.Rows != before.Limits.Rows && limits.Rows > 0 || before.Limits.Range == 0 && limits.Range > 0 {
		r.log.Debug("the platform cuts its answers short, so they are asked for in parts", "rows", limits.Rows, "range", limits.Range)
	}
	if traits.OwesHistory() {
		if err := r.refetchUnproven(ctx); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	traits = r.fetcher.Traits()
	within := whileBusy
	if traits.Unproven != before.Unproven || traits.UnprovenEmpty != before.UnprovenEmpty {
		within = 0
	}
	r.journal.note(traitsCursor, encode(storedTraits{traits, r.requestDigest()}), within)
	return nil
}

func (r *Runner) refetchUnproven(ctx context.Context) error {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.mu.Lock()
	origin := r.scheduler.Origin()
	r.mu.Unlock()
	if origin.IsZero() || !r.HasHistory() || !r.fetcher.Traits().OwesHistory() {
		return nil
	}
	if err := r.Control().Refetch(ctx, origin, time.Time{}); err != nil {
		if passing(err) {
			return nil // The next query that learns anything tries again.
		}
		return err
	}
	r.log.Warn("the platform cuts its answers short, so the history that was fetched before this was known is fetched again")
	r.fetcher.Proven()
	r.ordered = true
	return nil
}
