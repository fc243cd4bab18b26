package outbound

// Many issuers accept a refresh token once, answer with its successor, and end
// the authorisation if they see a spent one again. So a token is spent only
// under a lease that all processes on the store share, only after the store has
// taken a write, and its successor is stored before the access token is used.

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

const (
	// tokenCollection is a system collection, and so never served, exported or synced.
	tokenCollection = "_oauth2"
	// stopGrace is how long an exchange may go on after its caller has given up.
	stopGrace = 10 * time.Second
	// savePause separates attempts to store a token.
	savePause = 500 * time.Millisecond
)

// keptTokens are the newest tokens that descend from a configured refresh token.
type keptTokens struct {
	Refresh string `json:"refresh"`
	// Access is shared too, since a new one may revoke the one that another process uses.
	Access string `json:"access,omitempty"`
	// Terms sums up what Access was asked for with.
	Terms   string    `json:"terms,omitempty"`
	RenewAt time.Time `json:"renewAt,omitzero"`
	// AskedAt is when an exchange was last begun.
	AskedAt time.Time `json:"askedAt,omitzero"`
}

// A refresher logs in with a refresh token. Its session calls it once at a time.
type refresher struct {
	*issuer
	store *store.Store
	// name is that of the lease and the cursor. It comes from the configured token
	// alone, so all who are given that token share it, and a new one starts afresh.
	name  string
	terms string
	// given is the access token of the last login, which the next must not give again.
	given string
	// unsaved is a successor that the store has yet to take, and spent the token that it replaces.
	unsaved *keptTokens
	spent   string
}

func newRefresher(i *issuer) *refresher {
	terms := fmt.Appendf(nil, "%q %q %q %q", i.flow.TokenURL, i.cfg.ClientID, i.cfg.Scopes, i.cfg.Params)
	return &refresher{
		issuer: i,
		store:  i.client.opts.Store,
		name:   fmt.Sprintf("oauth2/%x", sha256.Sum256([]byte(i.cfg.RefreshToken))),
		terms:  fmt.Sprintf("%x", sha256.Sum256(terms)),
	}
}

func (r *refresher) login(ctx context.Context) (grant, error) {
	if r.store == nil {
		return grant{}, errors.New("a refresh token needs a store to keep its successor in")
	}
	_, release, err := r.store.Lease(ctx, r.name)
	if err != nil {
		return grant{}, err
	}
	defer release()
	if err := r.saveSuccessor(ctx); err != nil {
		return grant{}, err
	}
	kept, err := job.Fetch[keptTokens](ctx, r.store, tokenCollection, r.name)
	if err != nil {
		return grant{}, fmt.Errorf("read the kept refresh token: %w", err)
	}
	kept.Refresh = cmp.Or(kept.Refresh, r.cfg.RefreshToken.Reveal())
	inherited := kept.Terms == r.terms && kept.Access != r.given && !isDue(kept.RenewAt)
	if !inherited {
		kept, err = r.exchange(ctx, kept)
	}
	if err != nil {
		return grant{}, err
	}
	r.given = kept.Access
	return grant{token: kept.Access, renewAt: kept.RenewAt, inherited: inherited}, nil
}

// exchange spends the kept refresh token, and returns what it has stored in its place.
func (r *refresher) exchange(ctx context.Context, kept keptTokens) (keptTokens, error) {
	if err := r.client.pace(ctx); err != nil {
		return keptTokens{}, err
	}
	kept.AskedAt = time.Now()
	if err := r.replace(ctx, kept.Refresh, kept); err != nil {
		return keptTokens{}, fmt.Errorf("the refresh token is not used until its successor can be stored: %w", err)
	}
	ctx, cancel := outlive(ctx, stopGrace)
	defer cancel()
	token, err := r.ask(ctx, kept.Refresh)
	if err != nil {
		return keptTokens{}, explainRefusal(err)
	}
	r.spent = kept.Refresh
	kept.Refresh, kept.Access = cmp.Or(token.RefreshToken, kept.Refresh), token.AccessToken
	kept.Terms, kept.RenewAt = r.terms, renewalTime(time.Until(token.Expiry))
	r.unsaved = &kept
	return kept, r.saveSuccessor(ctx)
}

// saveSuccessor stores the unsaved tokens, if any. It tries for as long as a request may take.
func (r *refresher) saveSuccessor(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.client.timeout)
	defer cancel()
	for r.unsaved != nil {
		err := r.replace(ctx, r.spent, *r.unsaved)
		if err == nil {
			r.unsaved = nil
		} else if job.Sleep(ctx, savePause) != nil {
			return fmt.Errorf("the new refresh token is not stored, and is lost if this process ends: %w", err)
		}
	}
	return nil
}

// replace stores next, unless another process has moved on from the refresh token old.
func (r *refresher) replace(ctx context.Context, old string, next keptTokens) error {
	return r.store.Update(ctx, tokenCollection, func(tx *store.Tx) error {
		kept, err := job.Load[keptTokens](tx, r.name)
		if err != nil || cmp.Or(kept.Refresh, r.cfg.RefreshToken.Reveal()) != old {
			return err
		}
		return job.Save(tx, r.name, next)
	})
}

// outlive returns a context that ends some time after ctx. It has none of ctx's
// values, so the loss of the caller's lease does not fence its writes.
func outlive(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.Background())
	stop := context.AfterFunc(ctx, func() {
		_ = job.Sleep(longer, grace) // It ends early only if longer has.
		cancel()
	})
	return longer, func() {
		stop()
		cancel()
	}
}

func explainRefusal(err error) error {
	refused, ok := errors.AsType[*StatusError](err)
	if !ok || refused.Status != http.StatusBadRequest && refused.Status != http.StatusUnauthorized {
		return err
	}
	return fmt.Errorf("%w; if the refresh token has expired or was used elsewhere, "+
		"get a new one from the platform and put it in auth.oauth2.refresh_token", err)
}
