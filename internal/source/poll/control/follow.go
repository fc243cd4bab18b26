package control

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

// Steer calls change where it may use a source's scheduler, and returns once
// the states that change returned are durable.
type Steer func(ctx context.Context, change func(s *schedule.Scheduler, now time.Time) []schedule.State) error

// Follower carries a source's orders out on one scheduler, which must already
// hold its devices.
type Follower struct {
	Source
	// Part names the scheduler among several that share the source's devices.
	Part  string
	Steer Steer
}

// Run carries out the waiting orders and each new one, until ctx ends.
func (f Follower) Run(ctx context.Context) error {
	watcher, err := f.Watch()
	if err != nil {
		return err
	}
	defer watcher.Close()
	for {
		if err := f.Apply(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-watcher.C:
		}
	}
}

// Apply carries out the waiting orders. A command counts as done only once the
// devices' states hold it, so a crash may repeat it but cannot lose it.
func (f Follower) Apply(ctx context.Context) error {
	overrides, err := f.Priorities(ctx)
	if err != nil {
		return err
	}
	accepted, err := f.Accepted(ctx)
	if err != nil {
		return err
	}
	err = f.Steer(ctx, func(s *schedule.Scheduler, now time.Time) []schedule.State {
		s.SetOverrides(now, overrides)
		s.SetAccepted(accepted)
		return nil
	})
	if err != nil {
		return err
	}
	commands, head, err := f.waiting(ctx)
	if err != nil || len(commands) == 0 {
		return err
	}
	for _, c := range commands {
		if err := f.carryOut(ctx, c); err != nil {
			return err
		}
	}
	return f.Store.SetCursor(ctx, collection, f.cursorName(), []byte(head.String()))
}

func (f Follower) cursorName() string { return f.Name + "/" + f.Part }

// waiting returns the commands after the follower's cursor, and the position after them.
func (f Follower) waiting(ctx context.Context) (commands []command, head store.Position, err error) {
	err = f.Store.View(ctx, collection, func(snapshot *store.Snapshot) error {
		stored, err := snapshot.Cursor(f.cursorName())
		if err != nil {
			return err
		}
		position, err := store.ParsePosition(string(stored))
		if err != nil {
			return err
		}
		// The cursor lives beside the log, so a restore takes both back together.
		head = snapshot.Head()
		for entry, err := range snapshot.Log(position.Seq, f.commandPrefix()) {
			var c command
			if err == nil {
				err = json.Unmarshal(entry.Data(), &c)
			}
			if err != nil {
				return fmt.Errorf("read the orders for %q: %w", f.Name, err)
			}
			commands = append(commands, c)
		}
		return nil
	})
	return commands, head, err
}

func (f Follower) carryOut(ctx context.Context, c command) error {
	const untilIdle = 100 * time.Millisecond
	var left []string
	err := f.Steer(ctx, func(s *schedule.Scheduler, now time.Time) []schedule.State {
		if left = s.Matching(c.Devices...); c.From.IsZero() {
			s.PollNow(now, left)
			left = nil
		}
		return nil
	})
	for err == nil && len(left) > 0 {
		err = f.Steer(ctx, func(s *schedule.Scheduler, now time.Time) (states []schedule.State) {
			states, left = s.Refetch(now, left, c.From, c.To)
			return states
		})
		if err == nil && len(left) > 0 {
			err = job.Sleep(ctx, untilIdle)
		}
	}
	return err
}
