package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/store"
)

const reviewEvery = time.Second

// self tells this process from other candidates, in the same order for every job.
var self = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s/%d/%.8s", host, os.Getpid(), rand.Text())
})

var errRedealt = errors.New("the job was dealt out again")

// runExclusive calls Run whenever the job, or a part of a divisible one, falls to this
// node, with a context that is fenced by its leases and ends when the share
// changes. It returns when ctx ends or Run does by itself. On a store that is
// not shared, the whole job goes to the process that asks first.
//
// Each node that has a job configured holds a lease as its candidate. All read
// the same list of candidates and deal the job's parts out in the same way, so
// they need no leader. A node runs a part only under that part's own lease, so
// a moment's disagreement costs time and never lets work run twice.
func (j Job) runExclusive(ctx context.Context, s *store.Store, node string) error {
	if !s.Shared() {
		return under(ctx, s, []string{j.Name}, j.Run)
	}
	c := candidate{store: s, job: j.Name, node: node, parts: 1, prefix: "candidate\x1f" + j.Name + "\x1f"}
	if j.Divisible {
		c.parts = parts
	}
	return under(ctx, s, []string{c.prefix + node}, func(ctx context.Context) error {
		for {
			if err := c.runShare(ctx, j.Run); !errors.Is(err, errRedealt) {
				return err
			}
		}
	})
}

type candidate struct {
	store             *store.Store
	job, node, prefix string
	parts             uint32
}

func (c candidate) due(ctx context.Context) (Share, error) {
	candidates, err := c.store.Leased(ctx, c.prefix)
	return deal(c.job, c.parts, candidates, c.prefix+c.node), err
}

func (c candidate) runShare(ctx context.Context, work func(context.Context) error) error {
	share, err := c.due(ctx)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	var reviewing sync.WaitGroup
	defer reviewing.Wait()
	defer stop(nil)
	reviewing.Go(func() { stop(c.awaitChange(ctx, share)) })

	switch {
	case share == 0:
		<-ctx.Done()
		return context.Cause(ctx)
	case c.parts == 1:
		return under(ctx, c.store, []string{c.job}, work)
	}
	var leases []string
	for part := range c.parts {
		if share.has(part) {
			leases = append(leases, fmt.Sprintf("%s\x1f%d", c.job, part))
		}
	}
	return under(context.WithValue(ctx, shareKey{}, share), c.store, leases, work)
}

// awaitChange rides out failures to read: if they last, the leases run out.
func (c candidate) awaitChange(ctx context.Context, share Share) error {
	for {
		if Sleep(ctx, reviewEvery) != nil {
			return nil
		}
		if due, err := c.due(ctx); err == nil && due != share {
			return errRedealt
		}
	}
}

// under runs work while it holds all the leases. If work is interrupted, the
// interruption's cause is the error.
func under(ctx context.Context, s *store.Store, leases []string, work func(context.Context) error) error {
	for _, name := range leases {
		leased, release, err := s.Lease(ctx, name)
		if err != nil {
			return err
		}
		defer release()
		ctx = leased
	}
	if err := work(ctx); ctx.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}
