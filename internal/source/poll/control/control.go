// Package control carries an operator's orders to whichever process polls a
// source: priorities, retirements, "poll now" and "fetch this range again".
//
// Orders are records of a system collection. So the command line, the API and
// every node on a shared store see the same ones, and an order given while no
// node runs waits for the next.
package control

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

const collection = "_polling"

// Limits of a source's orders.
const (
	MaxOverrides = 256
	MaxPatterns  = 1000
	maxPattern   = 512
	// keepCommands is how long a command waits for a node to carry it out.
	keepCommands = 30 * 24 * time.Hour
)

// Errors that callers may tell apart with errors.Is.
var (
	ErrInvalid    = errors.New("invalid order")
	ErrNoOverride = errors.New("no priority was set")
)

// Source gives orders to the poller of one source.
type Source struct {
	Store *store.Store
	Name  string
}

// command is a stored "poll now" or, if it has a range, a refetch.
type command struct {
	Devices []config.Pattern `json:"devices"`
	From    time.Time        `json:"from,omitzero"`
	To      time.Time        `json:"to,omitzero"`
}

// overrides is the stored form of a source's priorities, the latest first.
type overrides struct {
	Overrides []schedule.Override `json:"overrides"`
}

func (s Source) overridesID() string   { return s.Name + "/priorities" }
func (s Source) commandPrefix() string { return s.Name + "/commands/" }

// Priorities returns the overrides in force, in the order in which they apply.
func (s Source) Priorities(ctx context.Context) ([]schedule.Override, error) {
	entry, err := s.Store.Get(ctx, collection, s.overridesID())
	if err != nil {
		return nil, err
	}
	return inForce(entry, time.Now())
}

// SetPriority puts an override before the others, in place of any for the same pattern.
func (s Source) SetPriority(ctx context.Context, set schedule.Override) error {
	if err := CheckPatterns(set.Devices); err != nil {
		return err
	}
	if err := config.OneOf(set.Priority, config.Priorities[:]...); err != nil {
		return fmt.Errorf("%w: priority: %w", ErrInvalid, err)
	}
	if !set.Until.IsZero() && !set.Until.After(time.Now()) {
		return fmt.Errorf("%w: it would end in the past, at %s", ErrInvalid, set.Until.Format(time.RFC3339))
	}
	return s.changePriorities(ctx, func(all []schedule.Override) ([]schedule.Override, error) {
		all = slices.DeleteFunc(all, func(o schedule.Override) bool { return o.Devices == set.Devices })
		if len(all) >= MaxOverrides {
			return nil, fmt.Errorf("%w: the source has the limit of %d set priorities; clear some, or use a pattern", ErrInvalid, MaxOverrides)
		}
		return slices.Insert(all, 0, set), nil
	})
}

// ClearPriority removes the override for a pattern or, if that is empty, all.
func (s Source) ClearPriority(ctx context.Context, devices config.Pattern) error {
	return s.changePriorities(ctx, func(all []schedule.Override) ([]schedule.Override, error) {
		if devices == "" {
			return []schedule.Override{}, nil
		}
		i := slices.IndexFunc(all, func(o schedule.Override) bool { return o.Devices == devices })
		if i < 0 {
			return nil, fmt.Errorf("%w for %q", ErrNoOverride, devices)
		}
		return slices.Delete(all, i, i+1), nil
	})
}

// PollNow orders a live query of the matching devices, or of all.
func (s Source) PollNow(ctx context.Context, devices ...config.Pattern) error {
	return s.order(ctx, command{Devices: devices})
}

// Refetch orders a range of the matching devices, or of all, to be fetched
// again. A zero to means until now.
func (s Source) Refetch(ctx context.Context, from, to time.Time, devices ...config.Pattern) error {
	if now := time.Now(); to.IsZero() || to.After(now) {
		to = now
	}
	switch {
	case from.IsZero():
		return fmt.Errorf("%w: from is required", ErrInvalid)
	case from.After(to):
		return fmt.Errorf("%w: from, %s, must not be after to or in the future", ErrInvalid, from.Format(time.RFC3339))
	}
	return s.order(ctx, command{Devices: devices, From: from.UTC(), To: to.UTC()})
}

func (s Source) changePriorities(ctx context.Context, change func([]schedule.Override) ([]schedule.Override, error)) error {
	return s.Store.Update(ctx, collection, func(tx *store.Tx) error {
		entries, err := tx.Get(s.overridesID())
		if err != nil {
			return err
		}
		all, err := inForce(entries[0], tx.Now())
		if err == nil {
			all, err = change(all)
		}
		if err != nil {
			return err
		}
		data, err := json.Marshal(overrides{all})
		if err == nil {
			_, err = tx.Write(store.Change{ID: s.overridesID(), Data: data})
		}
		return err
	})
}

func inForce(entry store.Entry, now time.Time) ([]schedule.Override, error) {
	stored := overrides{[]schedule.Override{}}
	if entry.Live() {
		if err := json.Unmarshal(entry.Data(), &stored); err != nil {
			return nil, fmt.Errorf("read the priorities that were set: %w", err)
		}
	}
	return slices.DeleteFunc(stored.Overrides, func(o schedule.Override) bool { return o.Ended(now) }), nil
}

// order stores a command, and drops the source's oldest if they have expired.
func (s Source) order(ctx context.Context, c command) error {
	if len(c.Devices) == 0 {
		c.Devices = []config.Pattern{"*"}
	}
	if err := CheckPatterns(c.Devices...); err != nil {
		return err
	}
	data, err := json.Marshal(c)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	idAt := func(t time.Time) string { return s.commandPrefix() + t.UTC().Format("20060102T150405Z") }
	var expired []string
	err = s.Store.View(ctx, collection, func(snapshot *store.Snapshot) error {
		for entry, err := range snapshot.Scan(store.Range{Prefix: s.commandPrefix(), To: idAt(time.Now().Add(-keepCommands))}) {
			if err != nil {
				return err
			}
			expired = append(expired, entry.ID)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.Store.Update(ctx, collection, func(tx *store.Tx) error {
		if _, err := tx.Write(store.Change{ID: idAt(tx.Now()) + "-" + rand.Text(), Data: data}); err != nil {
			return err
		}
		return tx.Forget(expired...)
	})
}

// CheckPatterns refuses empty patterns, and those beyond the limits.
func CheckPatterns(patterns ...config.Pattern) error {
	if len(patterns) > MaxPatterns {
		return fmt.Errorf("%w: it names more than the limit of %d devices; use a pattern", ErrInvalid, MaxPatterns)
	}
	for _, pattern := range patterns {
		if pattern == "" || len(pattern) > maxPattern {
			return fmt.Errorf("%w: devices: give a name or a pattern, such as dam-*, of up to %d bytes", ErrInvalid, maxPattern)
		}
	}
	return nil
}
