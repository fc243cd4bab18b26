// Package feed is what both ends of a link do with their own store: read the
// changes that the other end lacks, and merge those that it sends.
package feed

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/gate"
)

// IsCollectionFault reports whether an error of the store concerns only the collection
// that was in use, as damage does, so that a link can go on with the others.
func IsCollectionFault(ctx context.Context, err error) bool {
	general := []error{
		store.ErrUnavailable,
		store.ErrDiskFull,
		store.ErrLeaseLost,
		gate.ErrShut,
		context.Canceled,
		context.DeadlineExceeded,
	}
	return err != nil && ctx.Err() == nil &&
		!slices.ContainsFunc(general, func(e error) bool { return errors.Is(err, e) })
}

// maxScan bounds the entries of one page, sent or not, so that snapshots are brief.
const maxScan = 100_000

// A Filter selects the entries that the other end is to get.
type Filter struct {
	Scope auth.Scope  `json:"scope"`
	Skip  []wire.Mark `json:"skip,omitempty"`
	// Meant, if set, is a wider scope that this node was asked to send. Read
	// counts the node's own changes that fall between the two.
	Meant auth.Scope `json:"-"`
}

// Live returns the mark for all that carries a tag which is still in use.
func Live(tag uint64) wire.Mark { return wire.Mark{Tag: tag, Through: math.MaxInt64} }

// Admits reports whether the other end is to get the entry.
func (f Filter) Admits(e *store.Entry) bool { return !f.echoes(e) && f.Scope.Contains(e.ID) }

func (f Filter) echoes(e *store.Entry) bool {
	for _, mark := range f.Skip {
		if e.From == mark.Tag && e.From != 0 && e.Seq <= mark.Through {
			return true
		}
	}
	return false
}

// A Budget bounds a page. The page's first record may exceed Bytes if Must is set.
type Budget struct {
	Bytes, Records int
	Must           bool
}

// A Page is the records of one batch.
type Page struct {
	Records []store.Incoming
	Bytes   int
	// Full says that the budget ended the page.
	Full     bool
	Withheld Withheld
}

// Withheld counts changes that were meant to be sent, but that the token may not write.
type Withheld struct {
	Count int `json:"count"`
	// Last is the id of the latest.
	Last string `json:"last"`
}

// Add takes in a later count.
func (w *Withheld) Add(later Withheld) {
	w.Count, w.Last = w.Count+later.Count, cmp.Or(later.Last, w.Last)
}

func (p *Page) add(e *store.Entry, budget Budget) bool {
	size := wire.Size(e.ID, e.Versions)
	fits := p.Bytes+size <= min(budget.Bytes, wire.UsualBatchBytes) || budget.Must && len(p.Records) == 0
	p.Full = !fits || len(p.Records) >= min(budget.Records, wire.MaxBatchRecords)
	if p.Full {
		return false
	}
	p.Records = append(p.Records, store.Incoming{ID: e.ID, Versions: e.Versions})
	p.Bytes += size
	return true
}

// Read returns the changes after a position, and the position after them; see job.ReadLog.
func Read(
	snap *store.Snapshot, after store.Position, filter Filter, budget Budget,
) (page Page, through store.Position, err error) {
	scanned, looked := 0, filter.Scope
	if filter.Meant != nil {
		looked = filter.Meant
	}
	through, err = job.ReadLog(snap, after, looked.CommonPrefix(), func(entry *store.Entry) bool {
		scanned++
		if scanned > maxScan {
			return false
		}
		if filter.Meant != nil && entry.From == 0 && !filter.Scope.Contains(entry.ID) {
			page.Withheld.Add(Withheld{Count: 1, Last: entry.ID})
		}
		return !filter.Admits(entry) || page.add(entry, budget)
	})
	return page, through, err
}

// Fetch returns the records with the first of the ids, and how many ids that
// used up. Ids that are out of scope or have no record give nothing.
func Fetch(snap *store.Snapshot, ids []string, scope auth.Scope, budget Budget) (page Page, used int, err error) {
	// Records are read one at a time, since these are often the ones that were too large.
	for i, id := range ids {
		entries, err := snap.Get(id)
		if err != nil {
			return Page{}, 0, err
		}
		if entry := &entries[0]; entry.Exists() && scope.Contains(id) && !page.add(entry, budget) {
			return page, i, nil
		}
	}
	return page, len(ids), nil
}
