package ingest

import (
	"cmp"
	"slices"

	"github.com/syncline/syncline/internal/source/mapping"
	"github.com/syncline/syncline/internal/store"
)

// besideKey ends the id of a new reading whose own id an old reading must keep.
const besideKey = "/~remapped"

// Book returns the keeper of the source's mappings.
func (t Target) Book() mapping.Book {
	return mapping.Book{
		Store: t.Store, Collection: t.Collection, Cursor: t.Cursor("mappings"),
		Neighbours: t.Neighbours, Present: t.Mapping,
	}
}

func aliasID(a *mapping.Alias) string { return string(appendID([]byte(a.Prefix), &a.Reading)) }

// withoutFormer leaves out the rows that are stored under a former mapping's id,
// and records what the rows show of each such mapping.
func (w *Writer) withoutFormer(tx *store.Tx, rows []row) ([]row, error) {
	if w.Reader == nil || len(rows) == 0 {
		return rows, nil
	}
	ledger, err := w.Book().Open(tx)
	if err != nil || !w.Reader.HasFormers() {
		return rows, err
	}
	var ids []string
	for _, r := range rows {
		for i := range r.aliases {
			ids = append(ids, aliasID(&r.aliases[i]))
		}
	}
	entries, err := tx.Get(ids...)
	if err != nil {
		return nil, err
	}
	s := sifter{tx: tx, ledger: ledger, history: w.History, pruned: recall{Writer: w, tx: tx}}
	var kept []row
	for _, r := range rows {
		if !s.isStored(r, entries[:len(r.aliases)]) {
			kept = append(kept, r)
		}
		entries = entries[len(r.aliases):]
	}
	err = cmp.Or(s.pruned.err, s.makeRoom(kept))
	if err == nil && s.learned {
		err = w.Book().Save(tx, ledger)
	}
	return inOrder(kept), err
}

// A sifter tells which rows a former mapping has stored.
type sifter struct {
	tx      *store.Tx
	ledger  *mapping.Ledger
	history bool
	pruned  recall
	// learned is set once the ledger has changed.
	learned bool
}

// isStored takes the entry under each of the row's aliases.
func (s *sifter) isStored(r row, entries []store.Entry) (stored bool) {
	for i, alias := range r.aliases {
		f, entry := s.ledger.Find(alias.Through), entries[i]
		switch {
		case f == nil, !f.Owns(entry, alias.Time) && !s.wasPruned(alias, entry):
		case entry.ID != r.id:
			stored = true
			s.judge(f, mapping.Differs)
		case f.Verdict == mapping.Untested && f.ShowsSame(s.ledger.Present, r.time):
			s.judge(f, mapping.Same)
		}
	}
	return stored
}

func (s *sifter) wasPruned(alias mapping.Alias, entry store.Entry) bool {
	return !entry.Exists() && s.tx.Pruned().Records > 0 &&
		s.pruned.wasPruned(row{id: entry.ID, time: alias.Time, data: alias.AppendData(nil)})
}

func (s *sifter) judge(f *mapping.Former, verdict mapping.Verdict) {
	if f.Verdict != verdict && f.Verdict != mapping.Accepted {
		f.Verdict, s.learned = verdict, true
	}
}

// makeRoom deals with new rows whose ids the old readings of other rows have, as
// after a zone has moved times back. Such a row replaces the old reading only if
// that can be fetched again and has not been accepted; otherwise it gets another id.
func (s *sifter) makeRoom(rows []row) error {
	for at := range s.ledger.Formers {
		f := &s.ledger.Formers[at]
		if !f.Mixes(s.ledger.Present) || f.Mapping.Prefix != s.ledger.Present.Prefix {
			continue
		}
		var exposed []*row
		var ids []string
		for i, r := range rows {
			if f.Covers(r.time) && !r.keepsID(f.Through) {
				exposed, ids = append(exposed, &rows[i]), append(ids, r.id, r.id+besideKey)
			}
		}
		entries, err := s.tx.Get(ids...)
		if err != nil {
			return err
		}
		for i, r := range exposed {
			own, beside := entries[2*i], entries[2*i+1]
			taken := own.Live() && f.Wrote(own)
			if beside.Live() || taken && (!s.history || f.Verdict == mapping.Accepted) {
				r.id = beside.ID
			} else if taken && (f.Overwritten.IsZero() || r.time.Before(f.Overwritten)) {
				f.Overwritten, s.learned = r.time, true
			}
		}
	}
	return nil
}

// keepsID reports whether a former mapping gives the row the id that it has now.
func (r row) keepsID(through int64) bool {
	return slices.ContainsFunc(r.aliases, func(a mapping.Alias) bool {
		return a.Through == through && aliasID(&a) == r.id
	})
}
