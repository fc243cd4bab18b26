package mapping

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/store"
)

// ErrChanged stops a process from storing under a mapping that another has replaced.
var ErrChanged = errors.New("another process polls this source " +
	"with a different key, prefix, device, time or timezone: " +
	"give both the same configuration, and reload serve")

// A Ledger is a source's mappings, as stored with its readings.
type Ledger struct {
	Present Mapping `json:"present"`
	// The present mapping has been in force since Changed, when the log ended at After.
	After   int64     `json:"after"`
	Changed time.Time `json:"changed,omitzero"`
	Formers []Former  `json:"formers,omitempty"`
}

// Find returns the former mapping that ended at a place in the log, or nil.
func (l *Ledger) Find(through int64) *Former {
	at := slices.IndexFunc(l.Formers, func(f Former) bool { return f.Through == through })
	if at < 0 {
		return nil
	}
	return &l.Formers[at]
}

// Mixed returns the former mappings whose readings the present one may not give.
func (l *Ledger) Mixed() []Former {
	return slices.DeleteFunc(slices.Clone(l.Formers), func(f Former) bool { return !f.Mixes(l.Present) })
}

// IsOld reports whether an entry of the source is a reading of a mixed mapping.
func (l *Ledger) IsOld(e store.Entry) bool {
	return e.Live() && slices.ContainsFunc(l.Formers, func(f Former) bool { return f.Wrote(e) && f.Mixes(l.Present) })
}

// change puts a mapping in force when the log ends at head.
func (l *Ledger) change(present Mapping, head int64, now time.Time) {
	if l.Present == present {
		return
	}
	if head > l.After {
		l.Formers = append(l.Formers, Former{Mapping: l.Present, After: l.After, Through: head, Ended: now})
	}
	l.Present, l.After, l.Changed = present, head, now
	for i := range l.Formers {
		if l.Formers[i].Verdict != Accepted {
			l.Formers[i].Verdict = Untested
		}
	}
}

// A Book keeps one source's ledger.
type Book struct {
	Store      *store.Store
	Collection string
	// Cursor names the ledger's cursor.
	Cursor     string
	Neighbours reading.Neighbours
	// Present is the mapping that the configuration gives.
	Present Mapping
}

// load assumes that a source without a ledger has always had the present mapping.
func (b Book) load(from job.Reader) (*Ledger, error) {
	ledger, err := job.Load[*Ledger](from, b.Cursor)
	return cmp.Or(ledger, &Ledger{Present: b.Present}), err
}

// Open returns the ledger for a transaction that stores readings, or ErrChanged.
func (b Book) Open(tx *store.Tx) (*Ledger, error) {
	ledger, err := b.load(tx)
	if err == nil && ledger.Present != b.Present {
		return nil, ErrChanged
	}
	return ledger, err
}

// Save stores a ledger with tx.
func (b Book) Save(tx *store.Tx, ledger *Ledger) error { return job.Save(tx, b.Cursor, ledger) }

// InForce reports whether the present mapping is the one that was last adopted.
func (b Book) InForce(ctx context.Context) (inForce bool, err error) {
	err = b.Store.View(ctx, b.Collection, func(snap *store.Snapshot) error {
		ledger, err := b.load(snap)
		inForce = ledger.Present == b.Present
		return err
	})
	return inForce, err
}

// Read returns the ledger as Adopt would leave it, and stores nothing. After a
// change that has yet to be adopted, it goes through the readings.
func (b Book) Read(snap *store.Snapshot) (*Ledger, error) {
	ledger, err := b.load(snap)
	if err != nil {
		return nil, err
	}
	ledger.change(b.Present, snap.Head().Seq, b.Store.Now().UTC())
	for i := range ledger.Formers {
		if f := &ledger.Formers[i]; f.Stored == nil {
			if err := b.count(snap, f); err != nil {
				return nil, err
			}
		}
	}
	return ledger, nil
}

// Adopt puts the present mapping in force. It forgets a former one that has left no
// reading under another id, once the source no longer looks back as far as its end.
func (b Book) Adopt(ctx context.Context, lookback time.Duration) (*Ledger, error) {
	ledger, err := b.update(ctx, func(tx *store.Tx, ledger *Ledger) {
		ledger.change(b.Present, tx.Head().Seq, tx.Now())
		ledger.Formers = slices.DeleteFunc(ledger.Formers, func(f Former) bool {
			return f.Stored != nil && (f.Verdict == Same || f.Left.Readings == 0) && tx.Now().Sub(f.Ended) > lookback
		})
	})
	if err != nil || !slices.ContainsFunc(ledger.Formers, func(f Former) bool { return f.Stored == nil }) {
		return ledger, err
	}
	return b.Recount(ctx)
}

// update stores the ledger as change leaves it, and returns it.
func (b Book) update(ctx context.Context, change func(*store.Tx, *Ledger)) (ledger *Ledger, err error) {
	err = b.Store.Update(ctx, b.Collection, func(tx *store.Tx) (err error) {
		ledger, err = b.load(tx)
		if err != nil {
			return err
		}
		change(tx, ledger)
		return b.Save(tx, ledger)
	})
	return ledger, err
}

// Recount finds out what is left of each former mapping's readings, as a repair must when it ends.
func (b Book) Recount(ctx context.Context) (*Ledger, error) {
	var counted *Ledger
	err := b.Store.View(ctx, b.Collection, func(snap *store.Snapshot) (err error) {
		counted, err = b.load(snap)
		for i := 0; err == nil && i < len(counted.Formers); i++ {
			err = b.count(snap, &counted.Formers[i])
		}
		return err
	})
	if err != nil || len(counted.Formers) == 0 {
		return counted, err
	}
	return b.update(ctx, func(tx *store.Tx, ledger *Ledger) {
		for _, fresh := range counted.Formers {
			if f := ledger.Find(fresh.Through); f != nil {
				f.Stored, f.Left = fresh.Stored, fresh.Left
			}
		}
		ledger.Formers = slices.DeleteFunc(ledger.Formers, func(f Former) bool {
			return f.Stored != nil && f.Stored.Readings == 0 && tx.Pruned().Seq <= f.After
		})
	})
}

func (b Book) count(snap *store.Snapshot, f *Former) error {
	var stored, left Extent
	for entry, err := range snap.Log(f.After, f.Mapping.Prefix) {
		if err != nil {
			return err
		} else if entry.Seq > f.Through {
			break
		}
		place, own := b.Neighbours.Cut(entry.ID, f.Mapping.Prefix)
		if own && entry.Live() {
			left.Add(place.Time)
		}
		if own && (entry.Live() || entry.Versions.Basis() != 0) {
			stored.Add(place.Time)
		}
	}
	f.Left = left
	if f.Stored == nil {
		f.Stored = &stored
	}
	return nil
}

// Accept lets the readings of every mixed mapping stay as they are.
func (b Book) Accept(ctx context.Context) error {
	return b.Store.Update(ctx, b.Collection, func(tx *store.Tx) error {
		ledger, err := b.Open(tx)
		if err != nil {
			return err
		}
		for _, f := range ledger.Mixed() {
			ledger.Find(f.Through).Verdict = Accepted
		}
		return b.Save(tx, ledger)
	})
}
