package logwait_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/logwait"
	"github.com/syncline/syncline/internal/store/sqlite"
	"github.com/syncline/syncline/internal/store/storetest"
)

type counted struct {
	store.Backend
	reads atomic.Int32
}

func (c *counted) Read(ctx context.Context, collection string, fn func(store.Reader) error) error {
	c.reads.Add(1)
	return c.Backend.Read(ctx, collection, fn)
}

func (*counted) Listen(func(string)) error { return nil }

func write(t *testing.T, s *store.Store, id string) {
	if _, err := s.Write(t.Context(), "c", store.Change{ID: id, Data: record.Data("{}")}); err != nil {
		t.Error(err)
	}
}

func under(prefix string) logwait.Interest {
	return logwait.Interest{Collection: "c", Scope: auth.NewScope(prefix)}
}

func TestAWriteCostsOneReadAndWakesOneOfAThousand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &counted{Backend: sqlite.New(t.TempDir())}
		s := storetest.Over(t, backend, store.Options{})
		waiter := logwait.New(s)
		ctx, cancel := context.WithCancel(t.Context())
		var woken atomic.Int32
		var followers sync.WaitGroup
		for i := range 1000 {
			followers.Go(func() {
				through, err := waiter.Wait(ctx, under(fmt.Sprintf("gw-%d/", i)))
				want := int64(2)
				if err == nil {
					woken.Add(1)
					want = 1
				}
				if through[0].Seq != want {
					t.Errorf("follower %d is through %v after %v", i, through, err)
				}
			})
		}
		synctest.Wait()
		backend.reads.Store(0)
		for _, id := range []string{"nobody", "gw-17/a"} {
			write(t, s, id)
			synctest.Wait()
		}
		if woken.Load() != 1 || backend.reads.Load() != 2 {
			t.Errorf("two writes woke %d followers with %d reads", woken.Load(), backend.reads.Load())
		}
		cancel()
		followers.Wait()
	})
}

func TestWhatWaitReturnsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := storetest.Open(t)
		pushed := record.Set{{Vector: record.Vector{{Writer: 1, Count: 1}}, Data: record.Data("{}")}}
		if err := s.Update(t.Context(), "c", func(tx *store.Tx) error {
			_, err := tx.Merge(7, store.Incoming{ID: "a", Versions: pushed})
			return err
		}); err != nil {
			t.Fatal(err)
		}
		own, restored := under("a"), under("b")
		own.SkipFrom, restored.After = 7, store.Position{Epoch: 2, Seq: 1, Head: 1}
		for interest, news := range map[*logwait.Interest]bool{
			new(under("a")): true, &restored: true, &own: false, new(under("b")): false, {Collection: "c"}: false,
		} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			_, err := logwait.New(s).
				Wait(ctx, logwait.Interest{Collection: "other", Scope: auth.Everything()}, *interest)
			cancel()
			if (err == nil) != news {
				t.Errorf("%+v: %v", interest, err)
			}
		}
	})
}

func TestNoChangeIsMissedWhileFollowersComeAndGo(t *testing.T) {
	const followers, changes = 4, 50
	s := storetest.Open(t)
	waiter := logwait.New(s)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var all sync.WaitGroup
	for i := range followers {
		interest := under(fmt.Sprint(i, "/"))
		all.Go(func() {
			for n := range changes {
				id := fmt.Sprint(i, "/", n)
				all.Go(func() { write(t, s, id) })
				through, err := waiter.Wait(ctx, interest)
				entry, _ := s.Get(ctx, "c", id)
				if err != nil || entry.Seq <= through[0].Seq {
					t.Errorf("%s is at %d, and Wait gave %v, %v", id, entry.Seq, through, err)
					return
				}
				_ = s.View(ctx, "c", func(snap *store.Snapshot) error {
					interest.After = snap.Head()
					return nil
				})
			}
		})
	}
	all.Wait()
}
