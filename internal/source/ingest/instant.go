package ingest

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// An instant sets the rows fetched for one id beside the records stored under
// it. Those have the ids ID, ID/~2, ID/~3 and so on, with no number missing. A
// row keeps its number for as long as the platform returns it.
type instant struct {
	rows   []row
	stored []store.Entry

	fresh []row // rows that no record reflects
	stale []int // records that reflect no row
	free  []int // records that the poller has withdrawn
}

func (in *instant) id() string { return in.rows[0].id }

func (in *instant) idOf(slot int) string {
	if slot == 0 {
		return in.id()
	}
	return in.id() + "/~" + strconv.Itoa(slot+1)
}

// reconcile loads the instants' records, and stores the changes that decide
// returns for each. It reports how many records changed.
func reconcile(tx *store.Tx, instants []*instant, decide func(*instant) []store.Change) (changed int, err error) {
	if err := load(tx, instants); err != nil {
		return 0, err
	}
	var changes []store.Change
	for _, in := range instants {
		in.match()
		changes = append(changes, decide(in)...)
	}
	outcomes, err := tx.Observe(changes...)
	for _, outcome := range outcomes {
		if outcome != store.Unchanged {
			changed++
		}
	}
	return changed, err
}

// load asks for one number more than each instant has rows, and goes on with
// those that have that many records.
func load(tx *store.Tx, instants []*instant) error {
	for len(instants) > 0 {
		var ids []string
		counts := make([]int, len(instants))
		for i, in := range instants {
			counts[i] = max(len(in.rows)+1, len(in.stored))
			for n := range counts[i] {
				ids = append(ids, in.idOf(len(in.stored)+n))
			}
		}
		entries, err := tx.Get(ids...)
		if err != nil {
			return err
		}
		var unfinished []*instant
		for i, in := range instants {
			own := slices.Clip(entries[:counts[i]])
			if end := slices.IndexFunc(own, func(e store.Entry) bool { return !e.Exists() }); end >= 0 {
				own = own[:end]
			} else {
				unfinished = append(unfinished, in)
			}
			in.stored, entries = append(in.stored, own...), entries[counts[i]:]
		}
		instants = unfinished
	}
	return nil
}

// anyRow is what a record is an edit of if it is to stand for whichever row its instant has.
var anyRow = record.Data(`{"anyRow":true}`)

// Pinned returns the writes that store a user's edit or delete under a new id, so
// that no fetch undoes it although the row that it was made to is not known.
func Pinned(change store.Change) []store.Change {
	return []store.Change{{ID: change.ID, Data: anyRow}, change}
}

// match pairs each record with at most one row that it reflects.
func (in *instant) match() {
	taken := make([]bool, len(in.rows))
	for slot, entry := range in.stored {
		switch at := in.rowOf(entry.Versions, taken); {
		case at >= 0:
			taken[at] = true
		case !entry.Live() && entry.Versions.Basis() == 0:
			in.free = append(in.free, slot)
		default:
			in.stale = append(in.stale, slot)
		}
	}
	for i, r := range in.rows {
		if !taken[i] {
			in.fresh = append(in.fresh, r)
		}
	}
}

func (in *instant) rowOf(versions record.Set, taken []bool) int {
	edited := false
	for _, version := range versions {
		at, found := slices.BinarySearchFunc(
			in.rows, version.Data, func(r row, data record.Data) int { return bytes.Compare(r.data, data) },
		)
		if found && !taken[at] {
			return at
		}
		edited = edited || version.Basis != 0
	}
	for at := 0; edited && at < len(in.rows); at++ {
		if !taken[at] && (versions.Reflects(in.rows[at].data) || versions.Reflects(anyRow)) {
			return at
		}
	}
	return -1
}

// add stores the fresh rows beside every record there is.
func (in *instant) add() []store.Change { return in.place(in.free) }

// replace stores the fresh rows over the stale records, and withdraws those left.
func (in *instant) replace() []store.Change {
	changes := in.place(slices.Concat(in.stale, in.free))
	for _, slot := range in.stale[min(len(in.fresh), len(in.stale)):] {
		changes = append(changes, store.Change{ID: in.idOf(slot)})
	}
	return changes
}

func (in *instant) place(slots []int) []store.Change {
	changes := make([]store.Change, len(in.fresh))
	for i, r := range in.fresh {
		slot := len(in.stored) + i - len(slots)
		if i < len(slots) {
			slot = slots[i]
		}
		changes[i] = store.Change{ID: in.idOf(slot), Data: r.data}
	}
	return changes
}
