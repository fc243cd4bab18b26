package job

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
)

type counter struct{ N int }

func TestStateIsZeroUntilSavedAndNamedWhenDamaged(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *store.Store) {
		must(t, s.Update(t.Context(), collection, func(tx *store.Tx) error {
			tx.SetCursor("torn", []byte(`{"N":`))
			return errors.Join(Save(tx, "n/a", counter{1}), Save(tx, "n/b", counter{2}), Save(tx, "next", counter{3}))
		}))
		for name, want := range map[string]int{"n/b": 2, "unset": 0} {
			got := view(t, s, func(snap *store.Snapshot) (counter, error) { return Load[counter](snap, name) })
			if got.N != want {
				t.Errorf("%s is %d, want %d", name, got.N, want)
			}
		}
		all := view(
			t, s, func(snap *store.Snapshot) (map[string]counter, error) { return LoadAll[counter](snap, "n/") },
		)
		if !maps.Equal(all, map[string]counter{"a": {1}, "b": {2}}) {
			t.Errorf("LoadAll gave %v", all)
		}
		err := s.View(t.Context(), collection, func(snap *store.Snapshot) error {
			_, err := LoadAll[counter](snap, "t")
			return err
		})
		if err == nil || !strings.Contains(err.Error(), `"torn" is damaged`) {
			t.Errorf("got %v", err)
		}
	})
}

func write(t *testing.T, s *store.Store, ids ...string) {
	for _, id := range ids {
		must(t, s.Update(t.Context(), collection, func(tx *store.Tx) error {
			_, err := tx.Write(store.Change{ID: id, Data: []byte("1")})
			return err
		}))
	}
}

func TestTheLogIsReadInPagesWithoutGapOrRepeat(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *store.Store) {
		write(t, s, "a/3", "b/1", "a/1", "b/2", "a/2", "b/3")
		var at store.Position
		for i, want := range [][]string{{"a/3", "a/1"}, {"a/2"}, nil} {
			var page []string
			at = view(t, s, func(snap *store.Snapshot) (store.Position, error) {
				return ReadLog(snap, at, "a/", func(e *store.Entry) bool {
					if len(page) == 2 {
						return false
					}
					page = append(page, e.ID)
					return true
				})
			})
			if more := at.Seq < at.Head; !slices.Equal(page, want) || more != (i == 0) {
				t.Errorf("page %d is %v, up to %+v", i, page, at)
			}
		}
	})
}

func TestAPositionFromAReplacedStoreIsSetBack(t *testing.T) {
	lost, s := storetest.Open(t), storetest.Open(t)
	write(t, lost, "a")
	write(t, s, "a", "b")
	foreign := view(t, lost, func(snap *store.Snapshot) (store.Position, error) { return snap.Head(), nil })
	must(t, s.View(t.Context(), collection, func(snap *store.Snapshot) error {
		if _, err := ReadLog(snap, foreign, "", func(*store.Entry) bool { return true }); !errors.Is(err, ErrSetBack) {
			t.Errorf("ReadLog gave %v", err)
		}
		for p, want := range map[store.Position]store.Position{foreign: {}, snap.Head(): snap.Head()} {
			if from, setBack, err := Resume(snap, p); from != want || setBack != (p == foreign) || err != nil {
				t.Errorf("Resume(%v) = %v, %v, %v", p, from, setBack, err)
			}
		}
		return nil
	}))
}

func increment(_ *store.Tx, c *counter) error {
	c.N++
	return nil
}

func TestOrdersGivenAtOnceAllCountAndARefusedOneLeavesNothing(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *store.Store) {
		orders := Orders[counter]{Store: s, Collection: collection, ID: "orders"}
		var givers sync.WaitGroup
		for range 20 {
			givers.Go(func() {
				if err := orders.Give(t.Context(), increment); err != nil {
					t.Error(err)
				}
			})
		}
		refusal := orders.Give(t.Context(), func(tx *store.Tx, c *counter) error {
			tx.SetCursor("beside", []byte("x"))
			c.N = -1
			return errBroken
		})
		givers.Wait()
		got, err := orders.Read(t.Context())
		must(t, err)
		beside, err := s.Cursor(t.Context(), collection, "beside")
		must(t, err)
		if got.N != 20 || beside != nil || !errors.Is(refusal, errBroken) {
			t.Errorf("%d orders, the cursor %q, the refusal %v", got.N, beside, refusal)
		}
	})
}

func TestFollowSeesOrdersFromBeforeItAndFromWhileItWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		orders := Orders[counter]{Store: storetest.Open(t), Collection: collection, ID: "orders"}
		must(t, orders.Give(t.Context(), increment))
		var seen []int
		err := orders.Follow(t.Context(), func(ctx context.Context) error {
			c, err := orders.Read(ctx)
			must(t, err)
			seen = append(seen, c.N)
			if c.N == 3 {
				return errBroken
			}
			return orders.Give(ctx, increment)
		})
		if !errors.Is(err, errBroken) || !slices.Equal(seen, []int{1, 2, 3}) {
			t.Errorf("saw %v, and ended with %v", seen, err)
		}
	})
}
