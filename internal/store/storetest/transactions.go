package storetest

import (
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/syncline/syncline/internal/store"
)

var errPlanned = errors.New("planned failure")

var transactionCases = map[string]func(*fixture){
	"records and cursors commit together or not at all": func(f *fixture) {
		f.put("kept", `{}`)
		write := func(tx *store.Tx) error {
			tx.SetCursor("at", []byte("1"))
			_, err := tx.Write(change("a", `{"v":1}`), change("kept", ""), change("a", `{"v":2}`))
			return err
		}
		failing := func(tx *store.Tx) error { return errors.Join(write(tx), errPlanned) }
		equal(f, "Update", errors.Is(f.Store.Update(f.Context(), c, failing), errPlanned), true)
		equal(f, "UpdateLarge", errors.Is(f.Store.UpdateLarge(f.Context(), c, failing), errPlanned), true)
		same(f, "cursors", f.cursors("a"))
		equal(f, "untouched", f.get("kept").Live() && !f.get("a").Exists(), true)

		f.must(
			f.Store.UpdateLarge(f.Context(), c, func(tx *store.Tx) error { return errors.Join(write(tx), write(tx)) }),
		)
		same(f, "cursors", f.cursors("a"), "at=1")
		equal(f, "last write", string(f.get("a").Data()), `{"v":2}`)
		equal(f, "records", f.stats().Records, 1)
	},

	"cursors are listed by prefix and deleted": func(f *fixture) {
		f.update(func(tx *store.Tx) error {
			for i := range 100 {
				tx.SetCursor(fmt.Sprintf("many/%03d", i), []byte{0, 0xff})
			}
			tx.SetCursor("p/b", []byte("2"))
			tx.SetCursor("p/a\x00", []byte("1"))
			tx.SetCursor("p/c", []byte("3"))
			return nil
		})
		f.must(f.Store.SetCursor(f.Context(), c, "p/c", nil))
		same(f, "cursors", f.cursors("p/"), "p/a\x00=1", "p/b=2")
		equal(f, "many", len(f.cursors("many/")), 100)
		equal(f, "log length", f.head().Seq, 0)
	},

	"transactions that share a commit fail alone, and none is lost": func(f *fixture) {
		const workers, rounds = 12, 10
		stores := []*store.Store{f.Store, f.open(store.Options{})}
		var running sync.WaitGroup
		for worker := range workers {
			running.Go(func() {
				for round := range rounds {
					fails := (worker+round)%2 == 0
					err := stores[worker%2].UpdateRecords(
						f.Context(),
						c,
						[]string{"count", fmt.Sprint(worker, "/", round)},
						func(tx *store.Tx) error {
							value, err := tx.Cursor("count")
							count, _ := strconv.Atoi(string(value))
							tx.SetCursor("count", []byte(strconv.Itoa(count+1)))
							_, writeErr := tx.Write(
								change("count", fmt.Sprintf(`{"n":%d}`, count+1)),
								change(fmt.Sprint(worker, "/", round), `{}`),
							)
							if fails {
								return errPlanned
							}
							return errors.Join(err, writeErr)
						},
					)
					if (err != nil) != fails {
						f.Errorf("worker %d, round %d: %v", worker, round, err)
					}
				}
			})
		}
		running.Wait()
		same(f, "cursor", f.cursors("count"), "count=60")
		equal(f, "record", string(f.get("count").Data()), `{"n":60}`)
		equal(f, "records counted", f.stats().Records, 61)
		f.view(func(snap *store.Snapshot) { equal(f, "records logged", len(f.ids(snap.Log(0, ""))), 61) })
	},
}

func (f *fixture) cursors(prefix string) (pairs []string) {
	f.view(func(snap *store.Snapshot) {
		for cursor, err := range snap.Cursors(store.Range{Prefix: prefix}) {
			f.must(err)
			pairs = append(pairs, cursor.Name+"="+string(cursor.Value))
		}
	})
	return pairs
}
