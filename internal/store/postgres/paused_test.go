package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/internal/testkit/faultproxy"
	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/internal/testkit/servers"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// twoNodes returns two stores on one schema, the first behind a link. To the
// server, a stalled link is a paused node.
func twoNodes(t *testing.T) (paused *store.Store, pause *faultproxy.Proxy, other *store.Store, direct string) {
	direct = servers.Postgres(t)
	linked, err := url.Parse(direct)
	must(t, err)
	pause = servers.NewProxy(t, linked.Host)
	linked.Host = pause.Addr()
	paused = storetest.Over(t, backend(t, linked.String()), store.Options{})
	t.Cleanup(pause.Cut)
	return paused, pause, storetest.Over(t, backend(t, direct), store.Options{}), direct
}

func write(ctx context.Context, s *store.Store, id string) error {
	_, err := s.Write(ctx, "c", store.Change{ID: id, Data: record.Data(`{}`)})
	return err
}

func TestAPausedNodeLosesItsLeaseAndCannotCommit(t *testing.T) {
	t.Parallel()
	paused, pause, other, _ := twoNodes(t)
	leased, release, err := paused.Lease(t.Context(), "job")
	must(t, err)
	defer release()
	pause.Stall()

	ctx, cancel := context.WithTimeout(t.Context(), proc.Patience)
	defer cancel()
	taken, releaseTaken, err := other.Lease(ctx, "job")
	must(t, err)
	defer releaseTaken()
	must(t, write(taken, other, "new holder"))

	pause.Mend()
	<-leased.Done()
	if err := write(context.WithoutCancel(leased), paused, "old holder"); !errors.Is(err, store.ErrLeaseLost) {
		t.Errorf("the former holder's write gave %v", err)
	}
}

func TestANodePausedInATransactionFreesItsLock(t *testing.T) {
	t.Parallel()
	large := make([]store.Change, 400)
	for i := range large {
		large[i] = store.Change{ID: fmt.Sprint(i), Data: record.Data(`{"a":"` + strings.Repeat("x", 100<<10) + `"}`)}
	}
	for _, insideCopy := range []bool{false, true} {
		t.Run(fmt.Sprint("inside COPY: ", insideCopy), func(t *testing.T) {
			t.Parallel()
			paused, pause, other, _ := twoNodes(t)
			must(t, write(t.Context(), paused, "first"))
			outcome, holding := make(chan error), make(chan struct{})
			go func() {
				outcome <- paused.Update(t.Context(), "c", func(tx *store.Tx) error {
					_, err := tx.Write(large...)
					if insideCopy {
						pause.StallAfter(1 << 20)
					} else {
						pause.Stall()
					}
					close(holding)
					return err
				})
			}()
			<-holding
			ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second) // less than the paused node's own timeout
			defer cancel()
			must(t, write(ctx, other, "second"))
			pause.Mend()
			if err := <-outcome; !errors.Is(err, store.ErrUnavailable) {
				t.Errorf("the paused write gave %v", err)
			}
			if entry, err := other.Get(t.Context(), "c", "0"); err != nil || entry.Exists() {
				t.Errorf("the paused write left %v, %v", entry.ID, err)
			}
		})
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	first, _, second, direct := twoNodes(t)
	must(t, write(t.Context(), first, "a"))
	conn, err := pgx.Connect(t.Context(), direct)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `UPDATE syncline_format SET version = version + 1`)
	must(t, err)
	if err := write(t.Context(), second, "b"); err == nil || !strings.Contains(err.Error(), "upgrade Syncline") {
		t.Errorf("got %v", err)
	}
}
