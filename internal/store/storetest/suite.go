package storetest

import (
	"iter"
	"slices"
	"testing"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// Place is somewhere empty to keep a store. Each call opens it anew, as
// another process would.
type Place func() store.Backend

// Run holds a back end to the contract of the store.
func Run(t *testing.T, newPlace func(*testing.T) Place) {
	for _, group := range []map[string]func(*fixture){recordCases, logCases, transactionCases, sharingCases, pruneCases} {
		for name, run := range group {
			t.Run(name, func(t *testing.T) {
				f := &fixture{T: t, place: newPlace(t), newPlace: newPlace}
				f.Store = f.open(store.Options{})
				run(f)
			})
		}
	}
}

// c is the collection that most cases use.
const c = "readings"

type fixture struct {
	*testing.T
	Store    *store.Store
	place    Place
	newPlace func(*testing.T) Place
}

func (f *fixture) open(options store.Options) *store.Store { return Over(f, f.place(), options) }

// elsewhere returns a fixture on another, empty store.
func (f *fixture) elsewhere() *fixture {
	other := &fixture{T: f.T, place: f.newPlace(f.T)}
	other.Store = other.open(store.Options{})
	return other
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) update(fn func(*store.Tx) error) {
	f.Helper()
	f.must(f.Store.Update(f.Context(), c, fn))
}

func (f *fixture) view(fn func(*store.Snapshot)) {
	f.Helper()
	f.must(f.Store.View(f.Context(), c, func(snap *store.Snapshot) error {
		fn(snap)
		return nil
	}))
}

// put writes a record or, given no data, deletes it.
func (f *fixture) put(id, data string) store.Outcome {
	f.Helper()
	outcomes, err := f.Store.Write(f.Context(), c, change(id, data))
	f.must(err)
	return outcomes[0]
}

func (f *fixture) get(id string) store.Entry {
	f.Helper()
	entry, err := f.Store.Get(f.Context(), c, id)
	f.must(err)
	return entry
}

func (f *fixture) head() (head store.Position) {
	f.view(func(snap *store.Snapshot) { head = snap.Head() })
	return head
}

func (f *fixture) stats() (stats store.Stats) {
	f.view(func(snap *store.Snapshot) { stats = snap.Stats() })
	return stats
}

func (f *fixture) ids(entries iter.Seq2[store.Entry, error]) (ids []string) {
	f.Helper()
	for entry, err := range entries {
		f.must(err)
		ids = append(ids, entry.ID)
	}
	return ids
}

func change(id, data string) store.Change {
	if data == "" {
		return store.Change{ID: id}
	}
	return store.Change{ID: id, Data: record.Data(data)}
}

func equal[T comparable](f *fixture, what string, got, want T) {
	f.Helper()
	if got != want {
		f.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func same[T comparable](f *fixture, what string, got []T, want ...T) {
	f.Helper()
	if !slices.Equal(got, want) {
		f.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
