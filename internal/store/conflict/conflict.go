// Package conflict shows records whose concurrent versions differ, and settles
// them. The command line and the API share it.
package conflict

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// Status is a version's standing in its record.
type Status string

// The standings of a version.
const (
	Shown  Status = "shown"
	Losing Status = "losing"
	// Displaced marks a loser that a later write on this node superseded.
	Displaced Status = "displaced"
)

// A Conflict is a record with its versions, the shown one first.
type Conflict struct {
	ID string `json:"id"`
	// State changes whenever the versions do; see Choice.Seen.
	State    string    `json:"state"`
	Versions []Version `json:"versions"`
}

// A Version is one side of a conflict.
type Version struct {
	Status      Status      `json:"status"`
	UpdatedAt   time.Time   `json:"updatedAt"`
	Writer      string      `json:"writer"`
	Priority    int32       `json:"priority"`
	Fingerprint string      `json:"fingerprint"`
	Deleted     bool        `json:"deleted"`
	Data        record.Data `json:"data,omitempty"`
}

// Scan yields the entries in a range that are in conflict and, with all, those
// that hold displaced versions too.
func Scan(snap *store.Snapshot, ids store.Range, all bool) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		for entry, err := range snap.Conflicts(ids) {
			if (err != nil || all || entry.Versions.Conflict()) && !yield(entry, err) {
				return
			}
		}
	}
}

// Of describes an entry, with every version that Resolve would dismiss.
func Of(entry store.Entry) Conflict {
	c := Conflict{ID: entry.ID}
	state := sha256.New()
	add := func(status Status, versions ...record.Version) {
		for _, v := range versions {
			fingerprint := v.Data.Fingerprint()
			state.Write(append(v.AppendHeader(nil), fingerprint...))
			c.Versions = append(c.Versions, Version{
				Status: status, UpdatedAt: v.UpdatedAt, Writer: v.Writer().String(), Priority: v.Priority,
				Fingerprint: fingerprint, Deleted: v.Deleted(), Data: v.Data,
			})
		}
	}
	add(Shown, entry.Versions.Shown())
	add(Losing, entry.Versions.Losers()...)
	add(Displaced, entry.Displaced...)
	c.State = hex.EncodeToString(state.Sum(nil)[:8])
	return c
}

// A Choice says what a record should hold: at most one of Keep, Data and
// Deleted. With none, the shown version stays.
type Choice struct {
	ID string `json:"id"`
	// Keep is the fingerprint of a version, or an unambiguous start of it.
	Keep    string      `json:"keep"`
	Data    record.Data `json:"data"`
	Deleted bool        `json:"deleted"`
	// Seen, if set, is the State on which the choice was made.
	Seen string `json:"seen"`
}

// The ways in which Resolve refuses.
var (
	ErrNoRecord  = errors.New("no such record")
	ErrChanged   = errors.New("its versions have changed since they were listed; list them again")
	ErrBadChoice = errors.New("the choice is not clear")
)

// Resolve supersedes every version of a record with the chosen data. It
// returns what the record held, and what it holds now.
func Resolve(
	ctx context.Context, s *store.Store, collection string, choice Choice,
) (before Conflict, after store.Entry, err error) {
	err = s.Update(ctx, collection, func(tx *store.Tx) error {
		entry, err := store.One(tx.Get(choice.ID))
		if err != nil {
			return err
		}
		if !entry.Exists() {
			return ErrNoRecord
		}
		before = Of(entry)
		if choice.Seen != "" && choice.Seen != before.State {
			return ErrChanged
		}
		data, err := choice.among(before.Versions)
		if err != nil {
			return err
		}
		if err := tx.Resolve(store.Change{ID: choice.ID, Data: data}); err != nil {
			return err
		}
		after, err = store.One(tx.Get(choice.ID))
		return err
	})
	if err != nil {
		err = fmt.Errorf("resolve %.80q in %s: %w", choice.ID, collection, err)
	}
	return before, after, err
}

func (c Choice) among(versions []Version) (record.Data, error) {
	switch {
	case c.Data != nil && c.Deleted, c.Keep != "" && (c.Data != nil || c.Deleted):
		return nil, fmt.Errorf("%w: keep a version, give new data or delete, but only one of them", ErrBadChoice)
	case c.Data != nil, c.Deleted:
		return c.Data, nil
	case c.Keep == "":
		return versions[0].Data, nil
	}
	matching := slices.DeleteFunc(slices.Clone(versions), func(v Version) bool {
		return !strings.HasPrefix(v.Fingerprint, strings.ToLower(c.Keep))
	})
	matching = slices.CompactFunc(matching, func(a, b Version) bool { return a.Data.Equal(b.Data) })
	switch len(matching) {
	case 0:
		return nil, fmt.Errorf("%w: no version's fingerprint starts with %.80q", ErrBadChoice, c.Keep)
	case 1:
		return matching[0].Data, nil
	}
	return nil, fmt.Errorf("%w: several versions' fingerprints start with %q", ErrBadChoice, c.Keep)
}
