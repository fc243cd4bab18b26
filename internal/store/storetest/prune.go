package storetest

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

func (f *fixture) prune(entries ...store.Entry) (ids []string) {
	f.Helper()
	f.update(func(tx *store.Tx) error {
		dropped, err := tx.Prune(entries...)
		for _, e := range dropped {
			ids = append(ids, e.ID)
		}
		return err
	})
	return ids
}

func (f *fixture) receive(entries ...store.Entry) {
	f.Helper()
	f.update(func(tx *store.Tx) (err error) {
		for _, e := range entries {
			_, mergeErr := tx.Merge(1, store.Incoming{ID: e.ID, Versions: e.Versions})
			err = errors.Join(err, mergeErr)
		}
		return err
	})
}

var pruneCases = map[string]func(*fixture){
	"pruning logs nothing, and spares tombstones, conflicts and later changes": func(f *fixture) {
		other := f.elsewhere()
		other.put("disputed", `{"v":2}`)
		for _, id := range []string{"plain", "deleted", "disputed", "changed"} {
			f.put(id, `{"v":1}`)
		}
		f.put("deleted", "")
		f.receive(other.get("disputed"))
		entries := []store.Entry{f.get("plain"), f.get("deleted"), f.get("disputed"), f.get("changed"), f.get("absent")}
		f.put("changed", `{"v":2}`)
		head := f.head()

		same(f, "pruned", f.prune(entries...), "plain")
		f.must(f.Store.Reclaim(f.Context(), c))
		f.Store = f.open(store.Options{})
		equal(f, "head", f.head(), head)
		f.view(func(snap *store.Snapshot) {
			same(f, "left", f.ids(snap.Scan(store.Range{})), "changed", "deleted", "disputed")
		})
		equal(f, "records", f.stats().Records, 2)
		equal(
			f, "summary", f.stats().Pruned, store.Pruned{Records: 1, Through: entries[0].StoredAt, Seq: entries[0].Seq},
		)
	},

	"a pruned version stays away, and a later edit arrives": func(f *fixture) {
		hub := f.elsewhere()
		hub.put("a", `{"v":1}`)
		first := hub.get("a")
		f.receive(first)
		f.put("a", `{"v":2}`)
		hub.receive(f.get("a"))
		f.prune(f.get("a"))

		f.receive(hub.get("a"), first)
		equal(f, "is back", f.get("a").Exists(), false)
		hub.put("a", `{"v":3}`)
		f.receive(hub.get("a"))
		equal(f, "edit", string(f.get("a").Data()), `{"v":3}`)
		equal(f, "conflicts", f.stats().Conflicts, 0)
	},

	"the horizon holds exactly what was pruned": func(f *fixture) {
		random := rand.New(rand.NewPCG(1, 2))
		var all []store.Entry
		for _, n := range random.Perm(200) {
			name := record.Counter{Writer: record.Writer(1 + n%2), Count: uint64(1<<16 - 50 + n/2)}
			all = append(
				all,
				store.Entry{
					ID:       fmt.Sprint(n),
					Versions: record.Set{{Vector: record.Vector{name}, Data: record.Data(`{}`)}},
				},
			)
		}
		pruned := all[:150]
		f.receive(pruned...)
		for i := 0; i < len(pruned); i += 3 {
			f.prune(f.get(pruned[i].ID), f.get(pruned[i+1].ID), f.get(pruned[i+2].ID))
		}
		var sent store.Horizon
		f.view(func(snap *store.Snapshot) {
			horizon, err := snap.Horizon()
			text, textErr := horizon.MarshalText()
			f.must(errors.Join(err, textErr, sent.UnmarshalText(text)))
		})
		f.receive(all...)
		for i, e := range all {
			equal(f, "covers "+e.ID, sent.Covers(e.Versions), i < len(pruned))
			equal(f, "holds "+e.ID, f.get(e.ID).Exists(), i >= len(pruned))
		}
	},

	"a read-only collection changes only by merging": func(f *fixture) {
		hub := f.elsewhere()
		hub.put("a", `{"v":1}`)
		f.Store = f.open(
			store.Options{Rules: func(string) store.Rules { return store.Rules{MaxData: 100, ReadOnly: true} }},
		)
		f.receive(hub.get("a"))
		f.update(func(tx *store.Tx) error {
			for _, write := range []func(...store.Change) ([]store.Outcome, error){tx.Write, tx.Observe, tx.Create} {
				for _, c := range []store.Change{change("a", `{"v":2}`), change("a", ""), change("b", `{}`)} {
					_, err := write(c)
					equal(f, "refused", errors.Is(err, store.ErrReadOnly), true)
				}
			}
			equal(f, "resolve refused", errors.Is(tx.Resolve(change("a", `{}`)), store.ErrReadOnly), true)
			return nil
		})
		equal(f, "data", string(f.get("a").Data()), `{"v":1}`)
	},
}
