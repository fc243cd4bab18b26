package ingest

import (
	"context"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/source/mapping"
	"github.com/syncline/syncline/internal/store"
)

// Overwritten says what Overwrite did.
type Overwritten struct {
	// Stored counts the rows that no record held as they are.
	Stored int
	// Removed holds the entries, as they were, that have been deleted or written over.
	Removed []store.Entry
}

// IDs returns the ids of the page's instants.
func (p *Page) IDs() (ids []string) {
	for _, rows := range byInstant(p.rows) {
		ids = append(ids, rows[0].id)
	}
	return ids
}

// Unusable counts the page's rows that cannot be stored.
func (p *Page) Unusable() int { return len(p.rejected) }

// InstantID returns the id that a record shares with the other rows of its instant.
func InstantID(id string) string { return rowNumber.ReplaceAllString(id, "") }

// Overwrite makes a page's rows the only records of their instants. Unlike a
// query, it undoes users' edits and deletes, and moves what former mappings stored.
// The page is from a window that starts at from.
func (t Target) Overwrite(
	ctx context.Context, tx *store.Tx, ledger *mapping.Ledger, page *Page, from time.Time,
) (done Overwritten, err error) {
	w := t.NewWriter(from)
	rows, err := w.withoutPruned(tx, page.rows)
	if err != nil {
		return done, err
	}
	done.Removed, err = vacate(tx, ledger, rows)
	if err != nil {
		return done, err
	}
	_, err = reconcile(tx, instantsOf(rows), func(in *instant) []store.Change {
		done.Stored += len(in.fresh)
		for _, slot := range in.stale {
			done.Removed = append(done.Removed, in.stored[slot])
		}
		return in.replace()
	})
	if err != nil {
		return done, err
	}
	_, _, err = w.setAside(ctx, tx, page.rejected)
	return done, err
}

func instantsOf(rows []row) (instants []*instant) {
	for _, own := range byInstant(rows) {
		instants = append(instants, &instant{rows: own})
	}
	return instants
}

// vacate withdraws the records that a query of the rows would leave alone: old
// readings under any of their ids, and what users have changed. It returns the live ones.
func vacate(tx *store.Tx, ledger *mapping.Ledger, rows []row) (removed []store.Entry, err error) {
	var aliased []row
	for _, r := range rows {
		for i := range r.aliases {
			if id := aliasID(&r.aliases[i]); id != r.id {
				aliased = append(aliased, row{id: id, time: r.aliases[i].Time})
			}
		}
	}
	own, former := instantsOf(rows), instantsOf(inOrder(aliased))
	if err := load(tx, slices.Concat(own, former)); err != nil {
		return nil, err
	}
	var revived, withdrawn []store.Change
	seen := map[string]bool{}
	for i, in := range slices.Concat(own, former) {
		for _, entry := range in.stored {
			changed := entry.Versions.Shown().Basis != 0
			owns := func(f mapping.Former) bool { return f.Mixes(ledger.Present) && f.Owns(entry, in.rows[0].time) }
			goes := ledger.IsOld(entry) ||
				changed && (i < len(own) || entry.Live() && slices.ContainsFunc(ledger.Formers, owns))
			if !goes || seen[entry.ID] {
				continue
			}
			seen[entry.ID], withdrawn = true, append(withdrawn, store.Change{ID: entry.ID})
			if entry.Live() {
				removed = append(removed, entry)
			} else {
				// A user's tombstone turns into the poller's only by way of a live record.
				revived = append(revived, store.Change{ID: entry.ID, Data: in.rows[0].data})
			}
		}
	}
	if _, err := tx.Write(revived...); err != nil {
		return nil, err
	}
	_, err = tx.Observe(withdrawn...)
	return removed, err
}
