package job

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/internal/testkit/servers"
)

// A cluster runs one job on several nodes, and fails the test if a part ever runs on two.
type cluster struct {
	t         *testing.T
	divisible bool

	mu      sync.Mutex
	runners map[uint32]string
}

func newCluster(t *testing.T, divisible bool) *cluster {
	t.Parallel()
	return &cluster{t: t, divisible: divisible, runners: map[uint32]string{}}
}

func (c *cluster) join(s *store.Store, node string) (leave func()) {
	j := Job{Name: "source/river", Exclusive: true, Divisible: c.divisible, Run: func(ctx context.Context) error {
		c.begin(node, ShareOf(ctx))
		defer c.end(node)
		<-ctx.Done()
		time.Sleep(50 * time.Millisecond) // Work that is slow to stop must keep its leases.
		return nil
	}}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- j.runExclusive(ctx, s, node) }()
	leave = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			c.t.Errorf("%s ended with %v", node, err)
		}
	})
	c.t.Cleanup(leave)
	return leave
}

func (c *cluster) begin(node string, share Share) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for part := range uint32(parts) {
		if !share.has(part) {
			continue
		}
		if other := c.runners[part]; other != "" {
			c.t.Errorf("part %d runs on both %s and %s", part, other, node)
		}
		c.runners[part] = node
	}
}

func (c *cluster) end(node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.runners, func(_ uint32, runner string) bool { return runner == node })
}

// await returns once so many nodes run equal shares of all parts, and names them.
func (c *cluster) await(nodes int) []string {
	c.t.Helper()
	shares := map[string]int{}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		clear(shares)
		c.mu.Lock()
		for _, node := range c.runners {
			shares[node]++
		}
		c.mu.Unlock()
		if slices.Equal(slices.Collect(maps.Values(shares)), slices.Repeat([]int{parts / nodes}, nodes)) {
			return slices.Sorted(maps.Keys(shares))
		}
	}
	c.t.Fatalf("the parts are dealt as %v, not evenly among %d", shares, nodes)
	return nil
}

func TestPartsAreDealtAgainAsNodesJoinAndLeave(t *testing.T) {
	url := servers.Postgres(t)
	c := newCluster(t, true)
	leaveA := c.join(openPostgres(t, url), "a")
	c.await(1)
	leaveB := c.join(openPostgres(t, url), "b")
	c.await(2)
	c.join(openPostgres(t, url), "c")
	c.join(openPostgres(t, url), "d")
	c.await(4)
	leaveA()
	c.await(3)
	leaveB()
	c.join(openPostgres(t, url), "e")
	if got := c.await(3); !slices.Equal(got, []string{"c", "d", "e"}) {
		t.Errorf("the job runs on %v", got)
	}
}

func TestAnUndividedJobPassesToTheNodeThatRemains(t *testing.T) {
	for kind, place := range map[string]func(*testing.T) (a, b *store.Store){
		"sqlite": func(t *testing.T) (a, b *store.Store) {
			dir := t.TempDir()
			return storetest.OpenDir(t, dir, store.Options{}), storetest.OpenDir(t, dir, store.Options{})
		},
		"postgres": func(t *testing.T) (a, b *store.Store) {
			url := servers.Postgres(t)
			return openPostgres(t, url), openPostgres(t, url)
		},
	} {
		t.Run(kind, func(t *testing.T) {
			a, b := place(t)
			c := newCluster(t, false)
			leave := map[string]func(){"a": c.join(a, "a"), "b": c.join(b, "b")}
			first := c.await(1)[0]
			leave[first]()
			if next := c.await(1)[0]; next == first {
				t.Errorf("%s still runs the job", next)
			}
		})
	}
}
