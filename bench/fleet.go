package main

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/postgres"
	"github.com/syncline/syncline/internal/testkit/proc"
)

func init() { register("fleet", benchFleet) }

const (
	pushEvery     = 500 * time.Millisecond
	setpointEvery = 50 * time.Millisecond
	fleetWarmUp   = 3 * time.Second
	fleetRun      = 20 * time.Second
)

// benchFleet has a fleet push each reading in a request of its own to one hub
// process on PostgreSQL, while each edge follows its prefix of two collections
// and another process writes setpoints.
func benchFleet(t *trial) error {
	database, err := t.newSchema()
	if database == "" {
		return err
	}
	dir, err := t.newDir(fmt.Sprintf("store: %q", database))
	if err != nil {
		return err
	}
	hub, url, err := t.serve(dir)
	if err != nil {
		return err
	}
	backend, err := postgres.New(database)
	if err != nil {
		return err
	}
	s := store.New(backend, store.Options{})
	defer s.Close()
	edges := make([]*simulatedEdge, t.scaled(1000))
	for i := range edges {
		if edges[i], err = newSimulatedEdge(s, url, i); err != nil {
			return err
		}
	}

	defer debug.SetGCPercent(debug.SetGCPercent(400)) // the fleet shares the hub's cores
	f := fleet{from: time.Now().Add(fleetWarmUp), until: time.Now().Add(fleetWarmUp + fleetRun)}
	if err := f.run(s, edges); err != nil {
		return err
	}
	peak, _ := hub.PeakMemory() // known on Linux only
	if err := hub.Stop(); err != nil {
		return err
	}
	note("edges", "%d, with %.0f pushes/s in all", len(edges), float64(len(f.pushes.all))/fleetRun.Seconds())
	note(
		"hub CPU", "%.2f cores",
		(hub.Cmd.ProcessState.UserTime()+hub.Cmd.ProcessState.SystemTime()).Seconds()/(fleetWarmUp+fleetRun).Seconds(),
	)
	note("p50", "%.1f ms to acknowledge, %.1f ms to deliver", f.pushes.millis(0.5), f.deliveries.millis(0.5))
	atMost("reading due to acknowledged, p99", f.pushes.millis(0.99), 250, " ms")
	atMost("setpoint written to received, p99", f.deliveries.millis(0.99), 250, " ms")
	atMost("hub memory", mebibytes(peak), 300, " MiB")
	return s.View(context.Background(), "readings", func(snap *store.Snapshot) error {
		var pushed int64
		for _, edge := range edges {
			pushed += int64(edge.pushed)
		}
		if held := snap.Stats().Records; held != pushed {
			return fmt.Errorf("the hub holds %d readings of %d", held, pushed)
		}
		return nil
	})
}

// fleet measures what was due from one time until another.
type fleet struct {
	from, until        time.Time
	pushes, deliveries latencies
}

func (f *fleet) run(s *store.Store, edges []*simulatedEdge) error {
	ctx, stop := context.WithTimeout(context.Background(), time.Until(f.until)+time.Minute)
	defer stop()
	var writers, followers errgroup.Group
	undelivered := make(chan struct{}, 2*(fleetWarmUp+fleetRun)/setpointEvery)
	for i, edge := range edges {
		followers.Go(func() error {
			return edge.follow(ctx, func(written time.Time) {
				f.deliveries.add(written, f.from)
				<-undelivered
			})
		})
		writers.Go(func() error {
			return f.every(pushEvery, pushEvery*time.Duration(i)/time.Duration(len(edges)), func(due time.Time) error {
				defer f.pushes.add(due, f.from)
				return edge.push(ctx, due)
			})
		})
	}
	writers.Go(func() error {
		turn := 0
		return f.every(setpointEvery, 0, func(time.Time) error {
			turn++
			undelivered <- struct{}{}
			_, err := s.Write(
				ctx, "setpoints",
				store.Change{ID: fmt.Sprint(edges[turn*7%len(edges)].prefix, turn), Data: record.Data(`{"kw":5}`)},
			)
			return err
		})
	})
	err := writers.Wait()
	if err == nil && !proc.Until(func() bool { return len(undelivered) == 0 }) {
		err = fmt.Errorf("%d setpoints were not delivered", len(undelivered))
	}
	stop()
	return errors.Join(err, followers.Wait())
}

// every keeps to its schedule, so that a slow answer counts against those behind it too.
func (f *fleet) every(period, phase time.Duration, do func(due time.Time) error) error {
	for due := time.Now().Add(phase); due.Before(f.until); due = due.Add(period) {
		time.Sleep(time.Until(due))
		if err := do(due); err != nil {
			return err
		}
	}
	return nil
}

type latencies struct {
	mu  sync.Mutex
	all []time.Duration
}

func (l *latencies) add(since, counted time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if since.After(counted) {
		l.all = append(l.all, time.Since(since))
	}
}

func (l *latencies) millis(quantile float64) float64 {
	slices.Sort(l.all)
	return l.all[int(quantile*float64(len(l.all)-1))].Seconds() * 1000
}
