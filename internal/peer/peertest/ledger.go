package peertest

import (
	"fmt"
	"maps"
	"time"

	"github.com/syncline/syncline/internal/record"
)

// A ledger knows which writes were acknowledged and what each writer saw. It
// judges without version vectors: a write is known by its time, which is unique.
type ledger map[time.Time]*write

type write struct {
	collection, id string
	data           record.Data
	// replaced holds the writes that this one superseded, directly or not.
	replaced map[time.Time]bool
	// excused says that a restore destroyed the last copy.
	excused bool
}

func (l ledger) add(at time.Time, w *write, before record.Set) {
	w.replaced = map[time.Time]bool{}
	for _, v := range before {
		w.replaced[v.UpdatedAt] = true
		maps.Copy(w.replaced, l[v.UpdatedAt].replaced)
	}
	l[at] = w
}

// accounts reports whether a set shows a write, holds it in conflict, or supersedes it.
func (l ledger) accounts(set record.Set, at time.Time) bool {
	for _, v := range set {
		if v.UpdatedAt.Equal(at) || l[v.UpdatedAt].replaced[at] {
			return true
		}
	}
	return false
}

// excuse lets off the writes of a collection that none of the exports accounts for.
func (l ledger) excuse(collection string, exports []map[string]record.Set) (count int) {
	for at, w := range l {
		held := false
		for _, export := range exports {
			held = held || l.accounts(export[w.id], at)
		}
		if w.collection == collection && !held && !w.excused {
			w.excused = true
			count++
		}
	}
	return count
}

// audit holds the export on which all nodes agree to the ledger.
func (l ledger) audit(collection string, export map[string]record.Set) error {
	for at, w := range l {
		if w.collection == collection && !w.excused && !l.accounts(export[w.id], at) {
			return fmt.Errorf("the write of %s to %q is lost", w.data, w.id)
		}
	}
	for id, set := range export {
		for _, v := range set {
			if w := l[v.UpdatedAt]; w == nil || w.id != id || w.collection != collection || !w.data.Equal(v.Data) {
				return fmt.Errorf("nobody wrote %s to %q", v.Data, id)
			}
			for _, other := range set {
				if l[v.UpdatedAt].replaced[other.UpdatedAt] {
					return fmt.Errorf("%q: %s came back after %s had replaced it", id, other.Data, v.Data)
				}
			}
		}
	}
	return nil
}
