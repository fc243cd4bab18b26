package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
)

func listIn(s *store.Store) AsideList {
	return AsideList{Store: s, Collection: collection, Prefix: "aside/", Counter: "totals"}
}

func item(id, note string) Aside { return Aside{ID: id, Note: []byte(note)} }

// set commits even if the list is full.
func set(t *testing.T, l AsideList, items ...Aside) (grown int64, err error) {
	t.Helper()
	must(t, l.Store.Update(t.Context(), collection, func(tx *store.Tx) error {
		grown, err = l.Set(t.Context(), tx, items...)
		return nil
	}))
	return grown, err
}

func expectItems(t *testing.T, l AsideList, want ...string) {
	t.Helper()
	var ids []string
	var totals AsideTotals
	for page, err := range l.Pages(t.Context()) {
		must(t, err)
		for _, item := range page {
			ids = append(ids, item.ID)
			totals = AsideTotals{totals.Items + 1, totals.Bytes + int64(len(item.Note))}
		}
	}
	if got := view(t, l.Store, l.Totals); got != totals || !slices.Equal(ids, want) {
		t.Errorf("the list has %.200s, which is %+v; its totals are %+v", fmt.Sprint(ids), totals, got)
	}
}

func TestTotalsFollowWhatIsAddedReplacedAndDismissed(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *store.Store) {
		l := listIn(s)
		grown, err := set(t, l, item("b", "1"), item("a", "22"), item("b", "333"), item("c", "4"), item("never", ""))
		if grown != 3 || err != nil {
			t.Errorf("grew by %d, %v", grown, err)
		}
		if _, err := l.Dismiss(t.Context(), "a", "never"); !errors.Is(err, ErrNotAside) {
			t.Errorf("an unknown id gave %v", err)
		}
		expectItems(t, l, "a", "b", "c")
		if count, err := l.Dismiss(t.Context(), "b", "b"); count != 1 || err != nil {
			t.Errorf("dismissed %d, %v", count, err)
		}
		expectItems(t, l, "a", "c")
	})
}

func TestAFullListRefusesOnlyNewItems(t *testing.T) {
	for _, nearlyFull := range []AsideTotals{{MaxAside - 1, 0}, {0, MaxAsideBytes - 1}} {
		l := listIn(storetest.Open(t))
		must(
			t,
			l.Store.SetCursor(t.Context(), collection, l.Counter, fmt.Append(nil, nearlyFull.Items, nearlyFull.Bytes)),
		)
		grown, err := set(t, l, item("last", "1"), item("refused", "1"), item("last", "2"))
		items := view(t, l.Store, func(snap *store.Snapshot) ([]Aside, error) { return l.Page(snap, "", 10) })
		if grown != 1 || !errors.Is(err, ErrAsideFull) || len(items) != 1 || string(items[0].Note) != "2" {
			t.Errorf("from %+v: grew by %d to %s, %v", nearlyFull, grown, items, err)
		}
		if _, err := set(t, l, item("last", ""), item("refused", "1")); err != nil {
			t.Errorf("from %+v, once there is room: %v", nearlyFull, err)
		}
	}
}

func TestALongListIsPagedAndDismissedWhole(t *testing.T) {
	l := listIn(storetest.Open(t))
	var ids []string
	var items []Aside
	for i := range 2*asidePage + 1 {
		ids = append(ids, fmt.Sprintf("%05d", i))
		items = append(items, item(ids[i], "x"))
	}
	items[0].Note = make([]byte, asidePageBytes+1)
	_, err := set(t, l, items...)
	must(t, err)
	page := view(t, l.Store, func(snap *store.Snapshot) ([]Aside, error) { return l.Page(snap, "", 9) })
	if len(page) != 1 {
		t.Errorf("a page has %d items, though its first fills it", len(page))
	}
	expectItems(t, l, ids...)
	if count, err := l.Dismiss(t.Context()); count != int64(len(ids)) || err != nil {
		t.Errorf("dismissed %d, %v", count, err)
	}
	expectItems(t, l)
}

// Set counts such a list in a snapshot, while its transaction holds the collection's lock.
// The writers outnumber the store's connections.
func TestListsOfFormat1AreCountedInsideTransactions(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *store.Store) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		lists := make([]AsideList, 12)
		var writers sync.WaitGroup
		for i := range lists {
			l := listIn(s)
			if i > 0 {
				l.Collection = fmt.Sprint("c", i)
			}
			lists[i] = l
			must(t, s.SetCursor(ctx, l.Collection, l.Prefix+"old", []byte("note")))
		}
		expectItems(t, lists[0], "old")
		for _, l := range lists {
			for _, id := range []string{"a", "b"} {
				writers.Go(func() {
					err := s.Update(ctx, l.Collection, func(tx *store.Tx) error {
						_, first := l.Set(ctx, tx, item(id+"1", "x"))
						_, second := l.Set(ctx, tx, item(id+"2", "y"))
						return errors.Join(first, second)
					})
					if err != nil {
						t.Error(err)
					}
				})
			}
		}
		writers.Wait()
		expectItems(t, lists[0], "a1", "a2", "b1", "b2", "old")
	})
}
