//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/syncline/syncline/internal/job"
)

const shortestFault, longestFault = 100 * time.Millisecond, 1500 * time.Millisecond

// rest is how long the node that a fault has killed may work before the next kill.
func (f fault) rest() time.Duration {
	switch {
	case f.ends.store != "": // it must outwait the leases of the process before it
		return 11 * time.Second
	case f.kind == restore: // everything is sent and delivered again
		return 5 * time.Second
	}
	return time.Second
}

// A storm deals out faults. Their order, targets and lengths follow from the seed alone.
type storm struct {
	line    *line
	random  *rand.Rand
	journal *log.Logger
	// deck holds the kinds still to come, so that even a short run has them all.
	deck   []kind
	dealt  int
	counts map[string]int
	claims map[string]*sync.Mutex
}

type blow struct {
	fault
	at, lasts time.Duration
}

// plan returns the next faults, with their times from the start of a round.
func (s *storm) plan(faults int) []blow {
	var blows []blow
	var at time.Duration
	rested := map[*node]time.Duration{}
	for len(blows) < faults {
		f := s.draw(func(n *node) bool { return !s.spares(n) && rested[n] <= at })
		lasts := shortestFault + time.Duration(s.random.Int64N(int64(longestFault-shortestFault)))
		if f.ends != nil {
			rested[f.ends] = at + 2*lasts + f.rest()
		}
		blows = append(blows, blow{f, at, lasts})
		at += time.Duration(s.random.ExpFloat64() * float64(s.line.pace))
		s.dealt++
		s.counts[f.kind]++
	}
	return blows
}

// draw takes the next kind that has a fault to offer. One that would kill a
// node which must live stays in the deck, until nothing else is left there.
func (s *storm) draw(mayKill func(*node) bool) fault {
	for {
		for i, k := range s.deck {
			if f := k.make(s.line, s.random); f.ends == nil || mayKill(f.ends) {
				s.deck, f.kind = slices.Delete(s.deck, i, i+1), k.name
				return f
			}
		}
		s.deck = nil
		for _, k := range kinds {
			s.deck = append(s.deck, slices.Repeat([]kind{k}, k.weight)...)
		}
		s.random.Shuffle(len(s.deck), func(i, j int) { s.deck[i], s.deck[j] = s.deck[j], s.deck[i] })
	}
}

// spares keeps one edge and one hub alive through each half of a long run, under
// every other fault, so that a leak has time to show.
func (s *storm) spares(n *node) bool {
	half := 2 * s.dealt / s.line.faults
	return s.line.long() && (n == s.line.edges[half].node || n == s.line.hubs[half].node)
}

// blow injects a round of faults, and returns when all are mended.
func (s *storm) blow(ctx context.Context, faults int) error {
	group, ctx := errgroup.WithContext(ctx)
	var last time.Duration
	rested := map[*node]chan struct{}{}
	for _, b := range s.plan(faults) {
		_ = job.Sleep(ctx, b.at-last)
		last = b.at
		// On a busy machine the storm waits, or kills would leave no time for work.
		if earlier := rested[b.ends]; b.ends != nil && earlier != nil {
			select {
			case <-earlier:
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			break
		}
		done := make(chan struct{})
		rested[b.ends] = done
		var locks []*sync.Mutex
		for _, claim := range b.claims {
			if s.claims[claim] == nil {
				s.claims[claim] = new(sync.Mutex)
			}
			locks = append(locks, s.claims[claim])
		}
		group.Go(func() error {
			for _, lock := range locks {
				lock.Lock()
				defer lock.Unlock()
			}
			name := strings.TrimSpace(fmt.Sprintf("%s: %s %s", b.kind, b.claims[0], b.detail))
			s.journal.Print("begin ", name)
			defer s.journal.Print("end   ", name)
			if err := b.inject(ctx, func() { _ = job.Sleep(ctx, b.lasts) }); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if b.ends != nil {
				time.AfterFunc(b.rest(), func() { close(done) })
			}
			return nil
		})
	}
	return group.Wait()
}

func (s *storm) String() string {
	var parts []string
	for _, k := range kinds {
		parts = append(parts, fmt.Sprintf("%s: %d", k.name, s.counts[k.name]))
	}
	return strings.Join(parts, ", ")
}
