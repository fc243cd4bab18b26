package storetest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/store"
)

var logCases = map[string]func(*fixture){
	"a change moves a record to the end of the log": func(f *fixture) {
		for _, id := range []string{"gw-1/a", "gw-17/a", "gw-1/b"} {
			f.put(id, `{}`)
		}
		before := f.head()
		f.put("gw-1/a", "")
		f.view(func(snap *store.Snapshot) {
			same(f, "all", f.ids(snap.Log(0, "")), "gw-17/a", "gw-1/b", "gw-1/a")
			same(f, "prefix", f.ids(snap.Log(0, "gw-1/")), "gw-1/b", "gw-1/a")
			same(f, "since", f.ids(snap.Log(before.Seq, "")), "gw-1/a")
		})
	},

	"large batches keep each change's place, whatever they replace": func(f *fixture) {
		random, places, head := rand.New(rand.NewPCG(5, 6)), map[string]int64{}, int64(0)
		for _, size := range []int{50, 51, 52, 101, 400, 400, 400} {
			changes := make([]store.Change, size)
			for i := range changes {
				id := fmt.Sprint(i)
				if size > 101 && random.IntN(80) == 0 {
					id = fmt.Sprint(random.IntN(size)) // a repeat leaves a gap in the log
				}
				head++
				changes[i], places[id] = change(id, fmt.Sprintf(`{"n":%d}`, head)), head
			}
			f.update(func(tx *store.Tx) error {
				_, err := tx.Write(changes...)
				return err
			})
			for id, place := range places {
				entry := f.get(id)
				equal(f, "the place of "+id, entry.Seq, place)
				equal(f, "the data of "+id, string(entry.Data()), fmt.Sprintf(`{"n":%d}`, place))
			}
		}
	},
	"a rare prefix is found in log order in a long log": func(f *fixture) {
		f.put("rare/b", `{}`)
		first, common := f.head(), make([]store.Change, 2000)
		for i := range common {
			common[i] = change(fmt.Sprint("common/", i), `{}`)
		}
		f.put("rare/c", `{}`)
		_, err := f.Store.Write(f.Context(), c, append(common, change("rare/a", `{}`))...)
		f.must(err)
		f.view(func(snap *store.Snapshot) {
			same(f, "all", f.ids(snap.Log(0, "rare/")), "rare/b", "rare/c", "rare/a")
			same(f, "since", f.ids(snap.Log(first.Seq, "rare/")), "rare/c", "rare/a")
		})
	},

	"a snapshot stands still and its scans nest": func(f *fixture) {
		f.put("a", `{}`)
		f.put("b", `{}`)
		f.view(func(snap *store.Snapshot) {
			f.put("c", `{}`)
			outer := 0
			for _, err := range snap.Scan(store.Range{}) {
				f.must(err)
				outer++
				same(f, "inner", f.ids(snap.Scan(store.Range{})), "a", "b")
			}
			equal(f, "outer", outer, 2)
		})
	},

	"a scan ends with its context, and no other reader's does": func(f *fixture) {
		changes := make([]store.Change, 10_000)
		for i := range changes {
			changes[i] = change(fmt.Sprint(i), `{}`)
		}
		_, err := f.Store.Write(f.Context(), c, changes...)
		f.must(err)
		var readers sync.WaitGroup
		for reader := range 8 {
			readers.Go(func() {
				ctx, cancel := context.WithCancelCause(f.Context())
				defer cancel(nil)
				cancels, read := reader%2 == 0, 0
				err := f.Store.View(ctx, c, func(snap *store.Snapshot) error {
					for _, err := range snap.Log(0, "") {
						if err != nil {
							return err
						}
						read++
						if cancels {
							cancel(errPlanned)
						}
					}
					return nil
				})
				if cancels && (read != 1 || !errors.Is(err, errPlanned)) ||
					!cancels && (read != len(changes) || err != nil) {
					f.Errorf("reader %d read %d entries: %v", reader, read, err)
				}
			})
		}
		readers.Wait()
	},

	"the oldest epochs are dropped, and their readers start over": func(f *fixture) {
		const earlier = store.MaxEpochs + 2
		f.must(f.Store.UpdateLarge(f.Context(), c, func(tx *store.Tx) error {
			for epoch := range int64(earlier) { // as format 1 stored them, with no count
				tx.SetCursor(fmt.Sprintf(".epoch/%016x", earlier-epoch), binary.AppendVarint(nil, epoch+1))
			}
			return nil
		}))
		oldestKept, dropped := store.Position{Epoch: store.MaxEpochs, Head: 3}, store.Position{Epoch: earlier, Head: 1}
		equal(f, "knows the oldest at first", f.knows(dropped), true)
		f.put("a", `{}`)
		equal(f, "epochs", len(f.cursors(".epoch/")), store.MaxEpochs)
		equal(f, "knows the oldest that is kept", f.knows(oldestKept), true)
		equal(f, "knows one that was dropped", f.knows(dropped), false)
	},

	"a clock that goes back hides no change from a search by time": func(f *fixture) {
		noon := time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
		now := noon
		f.Store = f.open(store.Options{Now: func() time.Time { return now }})
		f.put("noon", `{}`)
		f.put("moved", `{}`)
		now = noon.Add(time.Hour)
		f.put("one", `{}`)
		now = time.Unix(0, 0)
		f.put("moved", `{"v":2}`)
		f.view(func(snap *store.Snapshot) {
			for offset, want := range map[time.Duration][]string{0: {"noon", "one", "moved"}, 1: {"one", "moved"}, 2 * time.Hour: nil} {
				seq, err := snap.SeqBefore(noon.Add(offset))
				f.must(err)
				same(f, offset.String(), f.ids(snap.Log(seq, "")), want...)
			}
		})
	},

	"another process starts an epoch, and keeps the writer and old positions": func(f *fixture) {
		f.put("a", `{"v":1}`)
		first := f.head()
		f.Store = f.open(store.Options{})
		f.put("a", `{"v":2}`)
		equal(f, "a new epoch", f.head().Epoch != first.Epoch, true)
		equal(f, "writers in the vector", len(f.get("a").Versions[0].Vector), 1)
		equal(f, "knows", f.knows(first), true)
		equal(f, "knows the start", f.knows(store.Position{}), true)
	},

	"a copy keeps everything and reissues nothing": func(f *fixture) {
		f.put("a", `{"v":1}`)
		f.put("gone", `{}`)
		f.put("gone", "")
		f.must(f.Store.SetCursor(f.Context(), c, "sink", []byte("at")))
		copied, backup := f.head(), f.elsewhere()
		for range 2 {
			f.must(f.Store.CopyTo(f.Context(), backup.Store, c, func(int) {}))
		}
		equal(f, "stats", backup.stats(), f.stats())
		cursor, err := backup.Store.Cursor(f.Context(), c, "sink")
		f.must(err)
		equal(f, "cursor", string(cursor), "at")

		f.put("a", `{"by":"original"}`)
		backup.put("a", `{"by":"copy"}`)
		backup.put("b", `{}`)
		original, clone := f.get("a").Versions[0], backup.get("a").Versions[0]
		equal(f, "concurrent", original.Writer() != clone.Writer() && !clone.Supersedes(original), true)
		equal(f, "knows a position from before", backup.knows(copied), true)
		equal(f, "knows a position from after", backup.knows(f.head()), false)
		f.view(func(snap *store.Snapshot) {
			equal(f, "knows an early position read after", backup.knows(snap.At(1)), false)
		})
		equal(f, "overwriting is refused", f.Store.CopyTo(f.Context(), backup.Store, c, func(int) {}) != nil, true)
	},
}

func (f *fixture) knows(p store.Position) (known bool) {
	f.view(func(snap *store.Snapshot) {
		var err error
		known, err = snap.Knows(p)
		f.must(err)
	})
	return known
}
