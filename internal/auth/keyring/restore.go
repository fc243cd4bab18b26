package keyring

import (
	"bytes"
	"context"

	"github.com/syncline/syncline/internal/store"
)

// Changes name the tokens that were revoked or created since a backup.
type Changes struct {
	Revoked []string `json:"revoked"`
	Created []string `json:"created"`
	// Dropped were created since, but pin another key, or bear a name that is in use.
	Dropped []string `json:"dropped"`
}

// History is every token that a keyring has had.
type History struct {
	key     []byte
	entries []store.Entry
}

// History reads the keyring whole.
func (k *Keyring) History(ctx context.Context) (h History, err error) {
	err = k.store.View(ctx, Collection, func(snap *store.Snapshot) error {
		for entry, err := range snap.Scan(store.Range{}) {
			if err != nil {
				return err
			}
			h.entries = append(h.entries, entry)
		}
		h.key, err = snap.Cursor(keyCursor)
		return err
	})
	return h, err
}

// CatchUp brings a keyring from a backup up to the history of the one that it
// replaces. A token that either has revoked stays revoked. known reports whether
// the history is that of the same node.
func (k *Keyring) CatchUp(ctx context.Context, h History) (changes Changes, known bool, err error) {
	err = k.store.Update(ctx, Collection, func(tx *store.Tx) error {
		key, err := tx.Cursor(keyCursor)
		if err != nil {
			return err
		}
		if key == nil {
			key = h.key
			tx.SetCursor(keyCursor, key)
		}
		known = bytes.Equal(key, h.key)
		// Revocations come first, since they free names.
		for _, live := range []bool{false, true} {
			for _, entry := range h.entries {
				if entry.Live() == live {
					if err := changes.adopt(tx, entry, known); err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
	return changes, known, err
}

func (c *Changes) adopt(tx *store.Tx, entry store.Entry, sameKey bool) error {
	stored, err := tx.Get(entry.ID)
	switch {
	case err != nil:
		return err
	case stored[0].Live() && !entry.Live():
		grant, err := grantIn(stored[0])
		if err == nil {
			c.Revoked = append(c.Revoked, grant.Name)
			_, err = remove(tx, grant.Name)
		}
		return err
	case stored[0].Exists():
		return nil
	case entry.Live():
		grant, err := grantIn(entry)
		if err != nil {
			return err
		}
		if taken, err := tx.Cursor(nameCursor(grant.Name)); err != nil || taken != nil || !sameKey {
			c.Dropped = append(c.Dropped, grant.Name)
			return err
		}
		c.Created = append(c.Created, grant.Name)
		tx.SetCursor(nameCursor(grant.Name), []byte(entry.ID))
	}
	// A tombstone is kept too, against a later backup in which its token lives.
	_, err = tx.Merge(0, store.Incoming{ID: entry.ID, Versions: entry.Versions})
	return err
}
