package storetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

var recordCases = map[string]func(*fixture){
	"Get answers any mix of runs, repeats and missing ids": func(f *fixture) {
		random, held := rand.New(rand.NewPCG(3, 4)), map[string]string{}
		someIDs := func() (ids []string) {
			for n := random.IntN(100); len(ids) < 30; n += []int{1, 1, 1, 0, 2, -7, 20}[random.IntN(7)] {
				ids = append(ids, fmt.Sprintf("%03d", n))
			}
			return ids
		}
		for round := range 20 {
			f.update(func(tx *store.Tx) error {
				for _, id := range someIDs()[:8] {
					held[id] = fmt.Sprintf(`{"round":%d,"id":%q}`, round, id)
					if _, err := tx.Write(change(id, held[id])); err != nil {
						return err
					}
				}
				return nil
			})
			f.view(func(snap *store.Snapshot) {
				ids := someIDs()
				entries, err := snap.Get(ids...)
				f.must(err)
				for i, id := range ids {
					equal(f, "the data of "+id, string(entries[i].Data()), held[id])
				}
			})
		}
	},
	"a collection appears on its first write": func(f *fixture) {
		equal(f, "exists", f.get("a").Exists(), false)
		equal(f, "a write that changes nothing", f.put("a", ""), store.Unchanged)
		names, err := f.Store.Collections(f.Context())
		f.must(err)
		same(f, "collections", names)

		long := strings.Repeat("x", 99)
		for _, name := range []string{"b_1", "b-1", "_system", long + "a", long + "b"} {
			_, err := f.Store.Write(f.Context(), name, change("a", `{}`))
			f.must(err)
		}
		names, err = f.Store.Collections(f.Context())
		f.must(err)
		same(f, "collections", names, "b-1", "b_1", long+"a", long+"b")
		_, err = f.Store.Write(f.Context(), "../escape", change("a", `{}`))
		equal(f, "a path is refused as a name", err != nil, true)
	},

	"awkward ids and data stay exact and sort by bytes": func(f *fixture) {
		ids := []string{
			"a+b",
			"a b",
			"a/b",
			"..",
			"é",
			"e\u0301",
			"A",
			"a",
			"a\x00b",
			"a ",
			"007",
			"7",
			"'",
			"%",
			"😀",
			strings.Repeat("z", 512),
		}
		const data = `{"n":9223372036854775807,"z":1.10,"a":"\u0000\u00e9<é>","a":1e400}`
		at := time.Date(2099, 1, 2, 3, 4, 5, 123456789, time.UTC)
		for _, id := range ids {
			_, err := f.Store.Write(f.Context(), c, store.Change{ID: id, Data: record.Data(data), UpdatedAt: at})
			f.must(err)
		}
		for _, id := range ids {
			equal(f, id, string(f.get(id).Data()), data)
			equal(f, "updatedAt", f.get(id).UpdatedAt(), at)
		}
		f.view(func(snap *store.Snapshot) {
			same(f, "all", f.ids(snap.Scan(store.Range{})), slices.Sorted(slices.Values(ids))...)
			same(f, "prefix", f.ids(snap.Scan(store.Range{Prefix: "%"})), "%")
			same(f, "range", f.ids(snap.Scan(store.Range{From: "a ", To: "a/b"})), "a ", "a b", "a+b")
			same(f, "page", f.ids(snap.Scan(store.Range{Prefix: "a", To: "a b"}.After("a"))), "a\x00b", "a ")
		})
	},

	"records at the size limit are kept and larger ones refused": func(f *fixture) {
		largest := `{"a":"` + strings.Repeat("x", record.DefaultMaxData-8) + `"}`
		for _, id := range []string{"a", "b", "c"} {
			f.put(id, largest)
		}
		equal(f, "intact", string(f.get("b").Data()) == largest, true)
		f.view(func(snap *store.Snapshot) { same(f, "ids", f.ids(snap.Log(0, "")), "a", "b", "c") })
		_, err := f.Store.Write(f.Context(), c, change("d", `{}`), change("e", largest+" "))
		equal(f, "too large", errors.Is(err, store.ErrTooLarge), true)
		equal(f, "the rest of the refused write", f.get("d").Exists(), false)
	},

	"repeating a write or a delete logs nothing": func(f *fixture) {
		equal(f, "delete of nothing", f.put("a", ""), store.Unchanged)
		equal(f, "first", f.put("a", `{"v":1}`), store.Created)
		equal(f, "again", f.put("a", `{"v":1}`), store.Unchanged)
		equal(f, "delete", f.put("a", ""), store.Updated)
		equal(f, "again", f.put("a", ""), store.Unchanged)
		equal(f, "log length", f.head().Seq, 2)
		equal(f, "a tombstone", f.get("a").Exists() && !f.get("a").Live(), true)
		equal(f, "counts", [2]int64{f.stats().Records, f.stats().Deleted}, [2]int64{0, 1})
	},

	"fetching a row again never undoes an edit or a delete": func(f *fixture) {
		observe := func(data string) string {
			f.update(func(tx *store.Tx) error {
				_, err := tx.Observe(change("a", data))
				return err
			})
			return string(f.get("a").Data())
		}
		observe(`{"v":1}`)
		f.put("a", `{"v":"edit"}`)
		f.put("a", `{"v":"second edit"}`)
		equal(f, "after an edit", observe(`{"v":1}`), `{"v":"second edit"}`)
		equal(f, "a correction", observe(`{"v":2}`), `{"v":2}`)
		f.put("a", "")
		equal(f, "after a delete", observe(`{"v":2}`), "")
		observe(`{"v":3}`)
		observe("")
		equal(f, "a row that the platform withdrew and brought back", observe(`{"v":3}`), `{"v":3}`)
	},

	"a loser stays readable until it is resolved": func(f *fixture) {
		peer := f.elsewhere()
		peer.put("a", `{"by":"peer"}`)
		peer.put("b", `{}`)
		f.put("a", `{"by":"us"}`)
		f.update(func(tx *store.Tx) error {
			_, err := tx.Merge(
				7, store.Incoming{ID: "a", Versions: peer.get("a").Versions},
				store.Incoming{ID: "b", Versions: peer.get("b").Versions},
			)
			return err
		})
		equal(f, "conflicts", f.stats().Conflicts, 1)
		equal(f, "origin of a merged record", f.get("a").From, 0)
		equal(f, "origin of a copied record", f.get("b").From, 7)

		f.put("a", `{"by":"editor"}`)
		equal(f, "conflicts", f.stats().Conflicts, 0)
		equal(f, "displaced", string(f.get("a").Displaced[0].Data), `{"by":"peer"}`)
		f.view(func(snap *store.Snapshot) { same(f, "listed", f.ids(snap.Conflicts(store.Range{})), "a") })

		f.update(func(tx *store.Tx) error { return tx.Resolve(change("a", `{"by":"editor"}`)) })
		f.view(func(snap *store.Snapshot) { same(f, "listed", f.ids(snap.Conflicts(store.Range{}))) })
		equal(f, "supersedes the peer's", len(record.Merge(f.get("a").Versions, peer.get("a").Versions)), 1)
	},

	"a batch finds the records that exist among those that do not": func(f *fixture) {
		var some, all []store.Change
		for i := range 3000 {
			all = append(all, change(fmt.Sprintf("%d/%04d", i%3, i*7%3000), `{}`))
			if i%10 < 2 {
				some = append(some, all[i])
			}
		}
		_, err := f.Store.Write(f.Context(), c, some...)
		f.must(err)
		outcomes, err := f.Store.Write(f.Context(), c, all...)
		f.must(err)
		for i, outcome := range outcomes {
			equal(f, all[i].ID+" was there", outcome == store.Unchanged, i%10 < 2)
		}
		f.view(func(snap *store.Snapshot) { equal(f, "scanned", len(f.ids(snap.Scan(store.Range{}))), 3000) })
	},

	"forgetting leaves no trace": func(f *fixture) {
		f.put("a", `{}`)
		f.update(func(tx *store.Tx) error {
			_, err := tx.Write(change("b", `{}`), change("c", `{}`))
			return errors.Join(err, tx.Forget("a", "b", "never"))
		})
		f.view(func(snap *store.Snapshot) { same(f, "log", f.ids(snap.Log(0, "")), "c") })
		equal(f, "counts", [3]int64{f.stats().Records, f.stats().Deleted, f.stats().Bytes}, [3]int64{1, 0, 3})
	},
}
