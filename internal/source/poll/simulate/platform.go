package simulate

import (
	"cmp"
	"slices"
	"time"
)

// feed plays one device's part of the platform.
type feed struct {
	name string
	// future holds the readings that are not yet available, in order.
	future []Reading
	// visible holds the measurement times of the others, in order, and waiting
	// those of them that no query has returned.
	visible []int64
	waiting []Reading
	// The device is polled from start to end.
	start, end int64
}

func newFeed(name string, readings []Reading, lookback time.Duration) *feed {
	future := slices.SortedFunc(
		slices.Values(readings), func(a, b Reading) int { return cmp.Compare(a.Available, b.Available) },
	)
	return &feed{
		name:   name,
		future: future,
		start:  future[0].Available,
		end:    future[len(future)-1].Available + lookback.Milliseconds(),
	}
}

// oldestAtStart is how far back the platform's readings go when polling starts.
func (f *feed) oldestAtStart() int64 {
	oldest := f.start
	for i := 0; i < len(f.future) && f.future[i].Available == f.start; i++ {
		oldest = min(oldest, f.future[i].Measured)
	}
	return oldest
}

// done reports whether every reading has been fetched.
func (f *feed) done() bool { return len(f.future)+len(f.waiting) == 0 }

// answer appends the times that a query returns, and calls fetched with the lag
// of each reading that none returned before.
func (f *feed) answer(times []int64, at, from, to int64, fetched func(lag int64)) []int64 {
	f.publish(at)
	f.waiting = slices.DeleteFunc(f.waiting, func(r Reading) bool {
		inside := from <= r.Measured && r.Measured <= to
		if inside {
			fetched(at - r.Available)
		}
		return inside
	})
	return append(times, f.between(from, to)...)
}

// between returns the times of the readings that the platform shows in a window.
func (f *feed) between(from, to int64) []int64 {
	first, _ := slices.BinarySearch(f.visible, from)
	end, _ := slices.BinarySearch(f.visible, to+1)
	return f.visible[first:max(first, end)]
}

func (f *feed) publish(at int64) {
	known := len(f.visible)
	for ; len(f.future) > 0 && f.future[0].Available <= at; f.future = f.future[1:] {
		f.waiting = append(f.waiting, f.future[0])
		f.visible = append(f.visible, f.future[0].Measured)
	}
	if added := f.visible[known:]; len(added) > 0 {
		sorted, _ := slices.BinarySearch(f.visible[:known], slices.Min(added))
		slices.Sort(f.visible[sorted:])
	}
}
