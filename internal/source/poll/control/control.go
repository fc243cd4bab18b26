// Package control carries an operator's orders to whichever process polls a
// source: priorities, retirements, "poll now" and "fetch this range again".
//
// Orders are records of a system collection. So the command line, the API and
// every node on a shared store see the same ones, and an order given while no
// node runs waits for the next.
package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

const collection = "_polling"

// Limits of a source's orders.
const (
	MaxOverrides = 256
	MaxPatterns  = 1000
	maxPattern   = 512
	maxCommands  = 1000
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

// Orders are a source's commands that wait, and what its operator has given up.
type Orders struct {
	// Given counts the commands.
	Given    int64             `json:"given,omitempty"`
	Commands []Command         `json:"commands,omitempty"`
	Accepted schedule.Accepted `json:"accepted,omitzero"`
}

// A Command is a "poll now" or, if it has a range, a refetch.
type Command struct {
	Number  int64            `json:"number"`
	At      time.Time        `json:"at"`
	Devices []config.Pattern `json:"devices"`
	From    time.Time        `json:"from,omitzero"`
	To      time.Time        `json:"to,omitzero"`
	// Done is the share of the devices for which it has been carried out.
	Done job.Share `json:"done,omitempty"`
}

// add puts a command in the place of any that asks for the same, or has expired.
func (o *Orders) add(c Command, now time.Time) {
	o.Commands = slices.DeleteFunc(o.Commands, func(old Command) bool {
		same := slices.Equal(old.Devices, c.Devices) && old.From.Equal(c.From) && old.To.Equal(c.To)
		return same || now.Sub(old.At) > keepCommands
	})
	o.Given++
	c.Number, c.At = o.Given, now.UTC()
	o.Commands = append(o.Commands, c)
}

// Orders returns the record of the source's orders.
func (s Source) Orders() job.Orders[Orders] {
	return job.Orders[Orders]{Store: s.Store, Collection: collection, ID: s.Name + "/orders"}
}

// overrides is the stored form of a source's priorities, the latest first.
type overrides struct {
	Overrides []schedule.Override `json:"overrides"`
}

func (s Source) overrides() job.Orders[overrides] {
	return job.Orders[overrides]{Store: s.Store, Collection: collection, ID: s.Name + "/priorities"}
}

func (o overrides) inForce(now time.Time) []schedule.Override {
	return slices.DeleteFunc(
		append([]schedule.Override{}, o.Overrides...), func(o schedule.Override) bool { return o.Ended(now) },
	)
}

// Priorities returns the overrides in force, in the order in which they apply.
func (s Source) Priorities(ctx context.Context) ([]schedule.Override, error) {
	stored, err := s.overrides().Read(ctx)
	return stored.inForce(time.Now()), err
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
			return nil, fmt.Errorf(
				"%w: the source has the limit of %d set priorities; clear some, or use a pattern", ErrInvalid,
				MaxOverrides,
			)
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
	return s.order(ctx, Command{Devices: devices})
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
	return s.order(ctx, Command{Devices: devices, From: from.UTC(), To: to.UTC()})
}

// AcceptMissing orders that readings which are out of reach until now be no problem,
// and that answers of up to some rows be in doubt no more.
func (s Source) AcceptMissing(ctx context.Context, rows int) error {
	return s.Orders().Give(ctx, func(tx *store.Tx, o *Orders) error {
		o.Accepted = schedule.Accepted{Until: tx.Now().UTC(), Rows: max(o.Accepted.Rows, rows)}
		return nil
	})
}

func (s Source) changePriorities(
	ctx context.Context, change func([]schedule.Override) ([]schedule.Override, error),
) error {
	return s.overrides().Give(ctx, func(tx *store.Tx, stored *overrides) (err error) {
		stored.Overrides, err = change(stored.inForce(tx.Now()))
		return err
	})
}

func (s Source) order(ctx context.Context, c Command) error {
	if len(c.Devices) == 0 {
		c.Devices = []config.Pattern{"*"}
	}
	if err := CheckPatterns(c.Devices...); err != nil {
		return err
	}
	return s.Orders().Give(ctx, func(tx *store.Tx, o *Orders) error {
		o.add(c, tx.Now())
		if len(o.Commands) > maxCommands {
			return fmt.Errorf(
				"%w: the limit of %d orders are waiting; let serve or poll --once carry them out", ErrInvalid,
				maxCommands,
			)
		}
		return nil
	})
}

// CheckPatterns refuses empty patterns, and those beyond the limits.
func CheckPatterns(patterns ...config.Pattern) error {
	if len(patterns) > MaxPatterns {
		return fmt.Errorf("%w: it names more than the limit of %d devices; use a pattern", ErrInvalid, MaxPatterns)
	}
	for _, pattern := range patterns {
		if pattern == "" || len(pattern) > maxPattern {
			return fmt.Errorf(
				"%w: devices: give a name or a pattern, such as dam-*, of up to %d bytes", ErrInvalid, maxPattern,
			)
		}
	}
	return nil
}
