//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/job"
)

// soak is a whole run. A failure leaves its logs and data behind.
func soak(interrupted context.Context, o options) error {
	dir, err := os.MkdirTemp("", "syncline-soak-")
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(interrupted)
	defer fail(nil)
	l := &line{options: o, dir: dir, fail: fail}
	err = l.run(ctx)
	err = cmp.Or(context.Cause(ctx), err)
	keep := err != nil && interrupted.Err() == nil
	if err = errors.Join(err, l.stop(keep)); keep {
		return fmt.Errorf("seed %d: %w\nThe faults, logs and data are in %s", o.seed, err, dir)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

func (l *line) run(ctx context.Context) (err error) {
	if l.binary, err = build(filepath.Join(l.dir, "build"), l.plant); err != nil {
		return err
	}
	journal, err := os.Create(filepath.Join(l.dir, "faults"))
	if err != nil {
		return err
	}
	defer journal.Close()
	if err := l.start(ctx); err != nil {
		return err
	}
	gauging, stopGauge := context.WithCancel(ctx)
	defer stopGauge()
	lives := make(chan []*life, 1)
	go func() { lives <- l.gauge(gauging) }()

	s := &storm{
		line: l, random: rand.New(rand.NewPCG(l.seed, 1)), journal: log.New(journal, "", log.Ltime|log.Lmicroseconds),
		counts: map[string]int{}, claims: map[string]*sync.Mutex{},
	}
	err = l.rounds(ctx, s)
	stopGauge()
	if err := errors.Join(err, judge(<-lives)); err != nil {
		return err
	}
	fmt.Printf(
		"%s\nPASS: seed %d, %d faults, %d readings, none lost and none doubled\n", s, l.seed, s.dealt, l.published(),
	)
	return nil
}

// rounds checks the line after each round, and not only at the end, because a
// restore makes the edges send everything again, which would mend an earlier loss.
func (l *line) rounds(ctx context.Context, s *storm) error {
	// A calm start creates every collection and table.
	if err := l.publishing(ctx, func() error { _ = job.Sleep(ctx, 4*period); return nil }); err != nil {
		return err
	}
	if err := l.settle(ctx); err != nil {
		return err
	}
	amid := make([]int, len(l.hubs))
	for s.dealt < l.faults {
		before, arrived := l.published(), make([]int, len(l.hubs))
		var calm time.Time
		err := l.publishing(ctx, func() error {
			err := s.blow(ctx, min(l.round, l.faults-s.dealt))
			for i, h := range l.hubs {
				if err == nil {
					arrived[i], err = h.arrived(ctx)
				}
			}
			calm = time.Now()
			return err
		})
		if err == nil {
			err = l.settle(ctx)
		}
		if err != nil {
			return fmt.Errorf("after %d faults: %w", s.dealt, err)
		}
		fresh := l.published() - before
		fmt.Printf(
			"%d faults: of %d new readings, the sinks had %d%% and %d%% amid the faults, and all %.0fs later\n",
			s.dealt, fresh, 100*(arrived[0]-before)/max(1, fresh), 100*(arrived[1]-before)/max(1, fresh),
			time.Since(calm).Seconds(),
		)
		for i := range amid {
			amid[i] += arrived[i] - before
		}
	}
	if l.long() && 3*slices.Min(amid) < l.published() {
		return fmt.Errorf(
			"of %d readings, only %d reached a sink amid the faults, which so had little to disturb: raise -pace",
			l.published(), slices.Min(amid),
		)
	}
	return nil
}

// publishing lets the platforms report while work runs.
func (l *line) publishing(ctx context.Context, work func() error) error {
	var platforms sync.WaitGroup
	defer platforms.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for _, e := range l.edges {
		platforms.Go(func() { e.platform.publish(ctx) })
	}
	return work()
}

func (l *line) published() (readings int) {
	for _, e := range l.edges {
		readings += len(e.platform.published)
	}
	return readings
}
