package keyring

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/store"
)

// ErrRefused is the answer to a token that is not valid here, and the cause
// with which a Pass ends when its token stops being valid.
var ErrRefused = errors.New(
	"this node does not accept the token: it was revoked, has expired, or was made on another node",
)

// A Pass admits one request with a token.
type Pass struct {
	Grant auth.Grant
	// Context ends when the token is revoked or expires.
	Context context.Context

	keyring *Keyring
	hash    string
	end     context.CancelCauseFunc
	expiry  *time.Timer
}

// Admit checks a token against the store, so that a revocation by any process
// counts at once. The caller must Release the pass.
func (k *Keyring) Admit(ctx context.Context, t auth.Token) (*Pass, error) {
	pass := &Pass{keyring: k, hash: t.Hash()}
	pass.Context, pass.end = context.WithCancelCause(ctx)

	// Joining before the read leaves no moment in which a revocation is missed.
	k.mu.Lock()
	k.passes[pass] = struct{}{}
	k.mu.Unlock()

	grant, err := k.lookUp(ctx, pass.hash)
	if err != nil {
		pass.Release()
		return nil, err
	}
	pass.Grant = grant
	if !grant.ExpiresAt.IsZero() {
		pass.expiry = time.AfterFunc(time.Until(grant.ExpiresAt), func() { pass.end(ErrRefused) })
	}
	return pass, nil
}

// Release ends the pass.
func (p *Pass) Release() {
	p.keyring.mu.Lock()
	delete(p.keyring.passes, p)
	p.keyring.mu.Unlock()
	if p.expiry != nil {
		p.expiry.Stop()
	}
	p.end(nil)
}

func (k *Keyring) lookUp(ctx context.Context, hash string) (auth.Grant, error) {
	entry, err := k.store.Get(ctx, Collection, hash)
	if err != nil {
		return auth.Grant{}, err
	}
	grant, err := grantIn(entry)
	if err != nil {
		return auth.Grant{}, err
	}
	if grant == nil || expired(*grant) {
		return auth.Grant{}, ErrRefused
	}
	return *grant, nil
}

// Run ends the passes of tokens as they are revoked, until ctx ends. It fails
// when it cannot tell, and then ends every open pass.
func (k *Keyring) Run(ctx context.Context) error {
	watcher, err := k.store.Watch(Collection)
	if err != nil {
		return err
	}
	defer watcher.Close()
	for {
		if err := k.endRevoked(ctx); err != nil {
			return err
		}
		select {
		case <-watcher.C:
		case <-ctx.Done():
			return nil
		}
	}
}

func (k *Keyring) endRevoked(ctx context.Context) error {
	k.mu.Lock()
	passes := slices.Collect(maps.Keys(k.passes))
	k.mu.Unlock()
	if len(passes) == 0 {
		return nil
	}
	hashes := make([]string, len(passes))
	for i, pass := range passes {
		hashes[i] = pass.hash
	}
	var entries []store.Entry
	err := k.store.View(ctx, Collection, func(snap *store.Snapshot) (err error) {
		entries, err = snap.Get(hashes...)
		return err
	})
	for i, pass := range passes {
		if err != nil {
			pass.end(err)
		} else if !entries[i].Live() {
			pass.end(ErrRefused)
		}
	}
	return err
}
