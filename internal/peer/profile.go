package peer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// peersCollection has a cursor for each peer, whose value is a profile.
const (
	peersCollection = "_peers"
	profilePrefix   = "peer/"
)

// A profile is what is stored of a peer, apart from its checkpoints.
type profile struct {
	// key starts the names of the peer's cursors in every collection.
	key  string
	Name string `json:"name,omitempty"`
	URL  string `json:"url"`
	// TokenDigest recognises the token, and cannot stand in for it.
	TokenDigest string    `json:"tokenDigest"`
	Selection   Selection `json:"selection,omitempty"`

	// These are what the peer has said.
	Remote  wire.Identity `json:"remote,omitzero"`
	Grant   *auth.Grant   `json:"grant,omitempty"`
	Offered []string      `json:"offered,omitempty"`

	job.Health
	// Stopped says why collections are not synced. The map is replaced, never changed in place.
	Stopped map[string]string `json:"stopped,omitempty"`
	// FollowingUntil is when a link that still follows will have written again.
	FollowingUntil time.Time `json:"followingUntil,omitzero"`
	Denied         []string  `json:"denied,omitempty"`
	Skew           feed.Skew `json:"skew,omitzero"`
}

// A storedProfile also has the fields in which format 1 kept a failure.
type storedProfile struct {
	profile
	Error    string    `json:"error"`
	FailedAt time.Time `json:"failedAt"`
}

func (p profile) label() string { return cmp.Or(p.Name, p.URL) }

func loadProfiles(ctx context.Context, st *store.Store) (profiles []profile, err error) {
	err = st.View(ctx, peersCollection, func(snap *store.Snapshot) error {
		stored, err := job.LoadAll[storedProfile](snap, profilePrefix)
		for _, key := range slices.Sorted(maps.Keys(stored)) {
			p := stored[key]
			p.key = key
			if p.Error != "" {
				p.Fail(p.FailedAt, errors.New(p.Error))
			}
			profiles = append(profiles, p.profile)
		}
		return err
	})
	slices.SortFunc(profiles, func(a, b profile) int { return cmp.Compare(a.label(), b.label()) })
	return profiles, err
}

// knownProfiles returns the profiles of the configured peers, in order, and then all others.
func knownProfiles(ctx context.Context, st *store.Store, configured []Settings) ([]profile, error) {
	profiles, err := loadProfiles(ctx, st)
	current := make([]profile, len(configured))
	for i, settings := range configured {
		if at := slices.IndexFunc(profiles, func(p profile) bool { return p.Name == settings.Name }); at >= 0 {
			current[i] = profiles[at]
			profiles = slices.Delete(profiles, at, at+1)
		}
		current[i].Name, current[i].URL, current[i].Selection = settings.Name, settings.URL, settings.Selection
	}
	return append(current, profiles...), err
}

// terms allows everything until the peer has stated its own, so all that is selected is waiting.
func (p profile) terms() auth.Grant {
	if p.Grant == nil {
		return auth.Grant{Admin: true}
	}
	return *p.Grant
}

// findProfile takes up the state of the peer that the settings most likely
// mean, so that a new address or a new token costs no second transfer. A wrong
// guess costs no more than that: another store does not know the positions.
func findProfile(ctx context.Context, st *store.Store, settings Settings) (profile, error) {
	profiles, err := loadProfiles(ctx, st)
	if err != nil {
		return profile{}, err
	}
	t, err := auth.Parse(settings.Token.Reveal())
	if err != nil {
		return profile{}, err
	}
	digest := t.Hash()[:16]
	found := profile{key: strings.ToLower(rand.Text()[:12])}
	for _, matches := range []func(profile) bool{
		func(p profile) bool { return p.Name != "" && p.Name == settings.Name },
		func(p profile) bool { return p.Name == "" && p.TokenDigest == digest },
		func(p profile) bool { return p.Name == "" && p.URL == settings.URL },
	} {
		if at := slices.IndexFunc(profiles, matches); at >= 0 {
			found = profiles[at]
			break
		}
	}
	found.Name, found.URL, found.TokenDigest, found.Selection = settings.Name, settings.URL, digest, settings.Selection
	return found, nil
}

// Forget drops all that is stored of the peer with the given name or URL, and
// reports whether there was one. No record is touched.
func Forget(ctx context.Context, st *store.Store, nameOrURL string) (found bool, err error) {
	profiles, err := loadProfiles(ctx, st)
	if err != nil {
		return false, err
	}
	collections, err := st.Collections(ctx)
	if err != nil {
		return false, err
	}
	for _, p := range profiles {
		if p.Name != nameOrURL && p.URL != strings.TrimRight(nameOrURL, "/") {
			continue
		}
		found = true
		for _, name := range collections {
			if err := dropCursors(ctx, st, name, cursorPrefix(p.key)); err != nil {
				return true, err
			}
		}
		if err := st.SetCursor(ctx, peersCollection, profilePrefix+p.key, nil); err != nil {
			return true, err
		}
	}
	return found, nil
}

func dropCursors(ctx context.Context, st *store.Store, collection, prefix string) error {
	var names []string
	err := st.View(ctx, collection, func(snap *store.Snapshot) error {
		for cursor, err := range snap.Cursors(store.Range{Prefix: prefix}) {
			if err != nil {
				return err
			}
			names = append(names, cursor.Name)
		}
		return nil
	})
	if len(names) == 0 || err != nil {
		return err
	}
	return st.Update(ctx, collection, func(tx *store.Tx) error {
		for _, name := range names {
			tx.SetCursor(name, nil)
		}
		return nil
	})
}
