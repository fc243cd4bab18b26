// Package keyring keeps a node's tokens, hashed, and its own TLS key. Both are
// in the store, so every process on it shares them and a backup holds them.
package keyring

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// Collection has a record for each token: the id is its hash, the data its grant.
const Collection = "_tokens"

// nameCursor holds the hash of the token that has a name.
func nameCursor(name string) string { return "name/" + name }

var nameLetters = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_.@-]*$`)

// validName checks the length apart: as a count in the pattern it would take megabytes.
func validName(name string) bool {
	return nameLetters.MatchString(name) && utf8.RuneCountInString(name) <= 100
}

// ErrUnknownName does not repeat the name, which may be a token given by mistake.
var ErrUnknownName = errors.New(`no token has that name; "syncline token list" shows the names`)

// A Keyring is safe for concurrent use.
type Keyring struct {
	store *store.Store

	mu     sync.Mutex
	passes map[*Pass]struct{}
}

// New returns the keyring in a store. It does no I/O.
func New(s *store.Store) *Keyring {
	return &Keyring{store: s, passes: map[*Pass]struct{}{}}
}

// Create makes a token with the given grant. Only its hash is kept, so the
// result is the one chance to see it. An expired token's name is free again.
func (k *Keyring) Create(ctx context.Context, grant auth.Grant) (auth.Token, error) {
	if !validName(grant.Name) {
		return auth.Token{}, fmt.Errorf("%.120q is not a token name: use up to 100 letters, digits and _ . @ -, "+
			"starting with a letter or digit", grant.Name)
	}
	if !grant.Admin && !grant.Monitor && len(grant.Rules) == 0 {
		return auth.Token{}, errors.New("the token would allow nothing")
	}
	pin, err := k.Pin(ctx)
	if err != nil {
		return auth.Token{}, err
	}
	grant.CreatedAt = time.Now().UTC().Truncate(time.Millisecond)
	data, err := json.Marshal(grant)
	if err != nil {
		return auth.Token{}, err
	}
	created := auth.New(pin)
	err = k.store.Update(ctx, Collection, func(tx *store.Tx) error {
		switch old, err := remove(tx, grant.Name); {
		case err != nil:
			return err
		case old != nil && !expired(*old):
			return fmt.Errorf("a token named %q exists: revoke it first, or choose another name", grant.Name)
		}
		tx.SetCursor(nameCursor(grant.Name), []byte(created.Hash()))
		_, err := tx.Write(store.Change{ID: created.Hash(), Data: record.Data(data)})
		return err
	})
	return created, err
}

// Revoke ends a token. No process accepts it once this returns, and those
// that Run end its open requests.
func (k *Keyring) Revoke(ctx context.Context, name string) error {
	return k.store.Update(ctx, Collection, func(tx *store.Tx) error {
		old, err := remove(tx, name)
		if err == nil && old == nil {
			return ErrUnknownName
		}
		return err
	})
}

// List returns the grants of all tokens that are not revoked, by name.
func (k *Keyring) List(ctx context.Context) ([]auth.Grant, error) {
	byHash, err := k.grantsByHash(ctx)
	grants := slices.AppendSeq([]auth.Grant{}, maps.Values(byHash))
	slices.SortFunc(grants, func(a, b auth.Grant) int { return cmp.Compare(a.Name, b.Name) })
	return grants, err
}

func (k *Keyring) grantsByHash(ctx context.Context) (map[string]auth.Grant, error) {
	grants := map[string]auth.Grant{}
	err := k.store.View(ctx, Collection, func(snap *store.Snapshot) error {
		for entry, err := range snap.Scan(store.Range{}) {
			if err == nil && entry.Live() {
				grants[entry.ID], err = job.Decode[auth.Grant]("token", entry.Data())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return grants, err
}

// remove deletes the named token and returns its grant, or nil if there is none.
func remove(tx *store.Tx, name string) (*auth.Grant, error) {
	if !validName(name) {
		return nil, nil
	}
	hash, err := tx.Cursor(nameCursor(name))
	if hash == nil {
		return nil, err
	}
	entries, err := tx.Get(string(hash))
	if err != nil {
		return nil, err
	}
	tx.SetCursor(nameCursor(name), nil)
	if _, err := tx.Write(store.Change{ID: string(hash)}); err != nil {
		return nil, err
	}
	return grantIn(entries[0])
}

// grantIn returns nil for a token that is revoked or was never made.
func grantIn(entry store.Entry) (*auth.Grant, error) {
	return job.Decode[*auth.Grant]("token", entry.Data())
}

func expired(grant auth.Grant) bool {
	return !grant.ExpiresAt.IsZero() && !time.Now().Before(grant.ExpiresAt)
}
