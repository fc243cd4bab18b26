package storetest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/store"
)

var sharingCases = map[string]func(*fixture){
	"reading names that were never written keeps no memory": func(f *fixture) {
		f.put("a", `{}`)
		heapAfter := func(from, to int) int64 {
			for i := from; i < to; i++ {
				_, err := f.Store.Get(f.Context(), fmt.Sprintf("%0100d", i), "a")
				f.must(err)
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // The second empties the pools.
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		// A pool may grow in some rounds, but a leak shows in each.
		heap, grown := heapAfter(0, 700), int64(math.MaxInt64)
		for round := 1; round <= 5; round++ {
			next := heapAfter(700*round, 700*(round+1))
			heap, grown = next, min(grown, next-heap)
		}
		if grown > 70_000 {
			f.Errorf("700 names kept %d bytes", grown)
		}
	},

	"a follower of the log misses nothing that other processes write": func(f *fixture) {
		const writers, each = 4, 25
		watcher, err := f.Store.Watch(c)
		f.must(err)
		defer watcher.Close()
		var running sync.WaitGroup
		defer running.Wait()
		for writer := range writers {
			other := f.open(store.Options{})
			running.Go(func() {
				for i := range each {
					if _, err := other.Write(f.Context(), c, change(fmt.Sprint(writer, "/", i), `{}`)); err != nil {
						f.Error(err)
					}
				}
			})
		}
		var at store.Position
		for seen := 0; seen < writers*each; {
			select {
			case <-watcher.C:
			case <-time.After(45 * time.Second):
				f.Fatalf("saw %d changes, and was not woken for the rest", seen)
			}
			f.view(func(snap *store.Snapshot) {
				seen += len(f.ids(snap.Log(at.Seq, "")))
				at = snap.Head()
			})
		}
	},

	"read locks share, keep writers out and let snapshots in": func(f *fixture) {
		other := f.open(store.Options{})
		release, err := f.Store.ReadLock(f.Context(), "unwritten", c)
		f.must(err)
		releaseOther, err := other.ReadLock(f.Context(), c)
		f.must(err)
		releaseOther()

		ctx, cancel := context.WithTimeout(f.Context(), 100*time.Millisecond)
		defer cancel()
		_, err = other.Write(ctx, c, change("a", `{}`))
		equal(f, "the write gave up", errors.Is(err, context.DeadlineExceeded), true)
		equal(f, "exists", f.get("a").Exists(), false)
		release()
		equal(f, "after the release", f.put("a", `{}`), store.Created)
	},

	"a lease has one holder, and fences a former one": func(f *fixture) {
		other := f.open(store.Options{})
		leased, release, err := f.Store.Lease(f.Context(), "sink/é ../x")
		f.must(err)
		_, _, err = other.TryLease(f.Context(), "sink/é ../x")
		equal(f, "held", errors.Is(err, store.ErrLeaseHeld), true)
		_, err = f.Store.Write(leased, c, change("a", `{}`))
		f.must(err)

		go release()
		_, releaseOther, err := other.Lease(f.Context(), "sink/é ../x")
		f.must(err)
		defer releaseOther()
		_, err = f.Store.Write(context.WithoutCancel(leased), c, change("b", `{}`))
		equal(f, "fenced", errors.Is(err, store.ErrLeaseLost), true)
		equal(f, "exists", f.get("b").Exists(), false)
	},
}
