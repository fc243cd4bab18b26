package store

import "context"

// ReplaceIn is CopyTo for a store that may hold the collection already. All that
// it holds of it goes, in the same transaction; so a collection that was never
// written here is emptied there.
func (s *Store) ReplaceIn(ctx context.Context, to *Store, collection string, copied func(rows int)) error {
	return s.View(ctx, collection, func(snap *Snapshot) error {
		return to.backend.Write(ctx, collection, func(w Writer) error {
			if err := removeRows(ctx, w); err != nil {
				return err
			}
			if err := removeCursors(w); err != nil {
				return err
			}
			if err := copyRowsTo(ctx, w, snap, copied); err != nil {
				return err
			}
			if err := copyCursorsTo(ctx, w, snap); err != nil || snap.state.seq == 0 {
				return err
			}
			// The copy may come from this very store, whose witness would then vouch for
			// a writer that has issued later versions.
			state := snap.state
			state.witness = ""
			return w.SetCursors([]Cursor{{Name: stateCursor, Value: state.encode()}})
		})
	})
}

func removeRows(ctx context.Context, w Writer) error {
	for after := int64(0); ctx.Err() == nil; {
		var seqs []int64
		for row, err := range w.BySeq(after, Range{}, false) {
			if err != nil {
				return err
			}
			if seqs, after = append(seqs, row.Seq), row.Seq; len(seqs) == copyRows {
				break
			}
		}
		if err := w.Remove(seqs); err != nil || len(seqs) < copyRows {
			return err
		}
	}
	return context.Cause(ctx)
}

func removeCursors(w Writer) error {
	var gone []Cursor
	for cursor, err := range w.Cursors(Range{}) {
		if err != nil {
			return err
		}
		gone = append(gone, Cursor{Name: cursor.Name})
	}
	return w.SetCursors(gone)
}
