package keyring

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

const (
	// LoginLife is how long a login secret waits to be used.
	LoginLife = 10 * time.Minute
	// SessionLife is how long the token lasts that a login gives.
	SessionLife = 12 * time.Hour

	// loginsCursor holds the latest maxLogins secrets, hashed, so they cannot pile up.
	loginsCursor = "logins"
	maxLogins    = 16
	// sessionPrefix starts the names of the tokens that logins give.
	sessionPrefix = "login@"
)

// ErrLoginSpent refuses a secret, whatever is wrong with it.
var ErrLoginSpent = errors.New(`this login link has been used or has expired; "syncline login" prints a new one`)

type login struct {
	Hash   []byte    `json:"hash"`
	Issued time.Time `json:"issued"`
}

func newLogin() (l login, secret string) {
	secret = rand.Text()
	return login{Hash: hashSecret(secret), Issued: time.Now()}, secret
}

func hashSecret(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// opens reports whether a secret is this login's, and is recent. A login from the
// future is refused, since a clock set back would prolong it.
func (l login) opens(secret string) bool {
	return slices.Equal(l.Hash, hashSecret(secret)) && time.Since(l.Issued).Abs() < LoginLife
}

// Logins are secrets that can each be exchanged once for an admin token that expires.
type Logins struct {
	keyring *Keyring

	mu  sync.Mutex
	own login
}

// NewLogins does no I/O.
func NewLogins(k *Keyring) *Logins { return &Logins{keyring: k} }

// IssueOwn returns a secret that only this process accepts, in place of its
// last. Nothing is stored, so a node may restart any number of times.
func (l *Logins) IssueOwn() (secret string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.own, secret = newLogin()
	return secret
}

// Issue returns a secret that any process on the store accepts.
func (l *Logins) Issue(ctx context.Context) (string, error) {
	issued, secret := newLogin()
	return secret, l.revise(ctx, func(logins []login) ([]login, error) {
		return append(logins[max(0, len(logins)+1-maxLogins):], issued), nil
	})
}

// Redeem spends a secret on a token.
func (l *Logins) Redeem(ctx context.Context, secret string) (auth.Token, auth.Grant, error) {
	grant := auth.Grant{
		Name: sessionPrefix + strings.ToLower(rand.Text()[:8]), Admin: true,
		ExpiresAt: time.Now().Add(SessionLife).UTC().Truncate(time.Second),
	}
	if err := l.spend(ctx, secret); err != nil {
		return auth.Token{}, grant, err
	}
	if err := l.forgetEnded(ctx); err != nil {
		return auth.Token{}, grant, err
	}
	created, err := l.keyring.Create(ctx, grant)
	return created, grant, err
}

// End revokes a token that a login gave, and leaves any other alone.
func (l *Logins) End(ctx context.Context, grant auth.Grant) error {
	if !isSession(grant) {
		return nil
	}
	return l.keyring.Revoke(context.WithoutCancel(ctx), grant.Name) // revoking ends the token's own request
}

func isSession(grant auth.Grant) bool {
	return strings.HasPrefix(grant.Name, sessionPrefix) && !grant.ExpiresAt.IsZero()
}

func (l *Logins) spend(ctx context.Context, secret string) error {
	l.mu.Lock()
	own := l.own.opens(secret)
	if own {
		l.own = login{}
	}
	l.mu.Unlock()
	if own {
		return nil
	}
	take := func(logins []login) ([]login, error) {
		if i := slices.IndexFunc(logins, func(l login) bool { return l.opens(secret) }); i >= 0 {
			return slices.Delete(logins, i, i+1), nil
		}
		return nil, ErrLoginSpent
	}
	// Anyone may try a secret, so a wrong one must not take the write lock.
	logins, err := job.Fetch[[]login](ctx, l.keyring.store, Collection, loginsCursor)
	if err == nil {
		_, err = take(logins)
	}
	if err != nil {
		return err
	}
	return l.revise(ctx, take)
}

func (l *Logins) revise(ctx context.Context, edit func([]login) ([]login, error)) error {
	return l.keyring.store.Update(ctx, Collection, func(tx *store.Tx) error {
		logins, err := job.Load[[]login](tx, loginsCursor)
		if err == nil {
			logins, err = edit(logins)
		}
		if err != nil {
			return err
		}
		return job.Save(tx, loginsCursor, logins)
	})
}

// forgetEnded drops the expired tokens of earlier logins. The tombstones of revoked
// tokens stay, since CatchUp goes by them.
func (l *Logins) forgetEnded(ctx context.Context) error {
	grants, err := l.keyring.grantsByHash(ctx)
	maps.DeleteFunc(grants, func(_ string, grant auth.Grant) bool { return !isSession(grant) || !expired(grant) })
	if err != nil || len(grants) == 0 {
		return err
	}
	return l.keyring.store.Update(ctx, Collection, func(tx *store.Tx) error {
		for _, grant := range grants {
			tx.SetCursor(nameCursor(grant.Name), nil)
		}
		return tx.Forget(slices.Collect(maps.Keys(grants))...)
	})
}
