package control

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

// Steer calls change where it may use a source's scheduler, and returns once
// the states that change returned are durable.
type Steer func(ctx context.Context, change func(s *schedule.Scheduler, now time.Time) []schedule.State) error

// CarryOut carries out the waiting orders on a scheduler that holds the devices of a share.
// A command counts as done only once their states hold it, so a crash may repeat it but cannot lose it.
func (s Source) CarryOut(ctx context.Context, share job.Share, steer Steer) error {
	if err := s.adoptFormat1(ctx); err != nil {
		return err
	}
	overrides, err := s.Priorities(ctx)
	if err != nil {
		return err
	}
	orders, err := s.Orders().Read(ctx)
	if err != nil {
		return err
	}
	err = steer(ctx, func(s *schedule.Scheduler, now time.Time) []schedule.State {
		s.SetOverrides(now, overrides)
		s.SetAccepted(orders.Accepted)
		return nil
	})
	if err != nil {
		return err
	}
	for _, c := range orders.Commands {
		if c.Done.Covers(share) {
			continue
		}
		if err := c.carryOut(ctx, steer); err != nil {
			return err
		}
		if err := s.finish(ctx, c.Number, share); err != nil {
			return err
		}
	}
	return nil
}

// finish notes that a command is done for a share, and forgets it once it is for all.
func (s Source) finish(ctx context.Context, number int64, share job.Share) error {
	return s.Orders().Give(ctx, func(_ *store.Tx, o *Orders) error {
		for i := range o.Commands {
			if c := &o.Commands[i]; c.Number == number {
				c.Done |= share
			}
		}
		o.Commands = slices.DeleteFunc(o.Commands, func(c Command) bool { return c.Done == job.Whole })
		return nil
	})
}

func (c *Command) carryOut(ctx context.Context, steer Steer) error {
	const untilIdle = 100 * time.Millisecond
	var left []string
	err := steer(ctx, func(s *schedule.Scheduler, now time.Time) []schedule.State {
		left = s.Matching(c.Devices...)
		if c.From.IsZero() {
			s.PollNow(now, left)
			left = nil
		}
		return nil
	})
	for err == nil && len(left) > 0 {
		err = steer(ctx, func(s *schedule.Scheduler, now time.Time) (states []schedule.State) {
			states, left = s.Refetch(now, left, c.From, c.To)
			return states
		})
		if err == nil && len(left) > 0 {
			err = job.Sleep(ctx, untilIdle)
		}
	}
	return err
}

// adoptFormat1 moves the commands of format 1 among the orders, unless every share has carried them out.
// Each was a record, and each share had a cursor, named for it, with its position in their log.
func (s Source) adoptFormat1(ctx context.Context) error {
	var ids []string
	var waiting []Command
	err := s.Store.View(ctx, collection, func(snap *store.Snapshot) error {
		reached := map[job.Share]int64{}
		for cursor, err := range snap.Cursors(store.Range{Prefix: s.Name + "/"}) {
			if err != nil {
				return err
			}
			position, _ := store.ParsePosition(string(cursor.Value)) // A damaged one repeats commands.
			share, err := strconv.ParseUint(cursor.Name[len(s.Name)+1:], 16, 32)
			if err != nil {
				share = uint64(job.Whole) // Its cursor has no name.
			}
			reached[job.Share(share)] = max(reached[job.Share(share)], position.Seq)
		}
		for entry, err := range snap.Log(0, s.Name+"/commands/") {
			var c Command
			if err == nil {
				c, err = job.Decode[Command](entry.ID, entry.Data())
			}
			if err != nil {
				return err
			}
			ids = append(ids, entry.ID)
			for share, seq := range reached {
				if seq >= entry.Seq {
					c.Done |= share
				}
			}
			if c.Done != job.Whole {
				waiting = append(waiting, c)
			}
		}
		return nil
	})
	if err != nil || len(ids) == 0 {
		return err
	}
	return s.Orders().Give(ctx, func(tx *store.Tx, o *Orders) error {
		for _, c := range waiting {
			o.add(c, tx.Now())
		}
		return tx.Forget(ids...)
	})
}
