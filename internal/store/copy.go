package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
)

// A copy moves this much at a time.
const (
	copyRows  = 5000
	copyBytes = 4 << 20
)

// AllCollections lists every collection, system ones too, in byte order.
func (s *Store) AllCollections(ctx context.Context) ([]string, error) {
	return s.backend.Collections(ctx)
}

// CopyTo copies a snapshot of a collection to another store in one
// transaction, with its versions, log positions and cursors, so that peers,
// flows and sinks go on from where they were. The other store must hold no
// records of that collection, unless it holds this very copy already, so an
// interrupted series of copies may be repeated. copied counts rows as they go.
func (s *Store) CopyTo(ctx context.Context, to *Store, collection string, copied func(rows int)) error {
	return s.View(ctx, collection, func(snap *Snapshot) error {
		return to.backend.Write(ctx, collection, func(w Writer) error {
			there, err := loadState(w)
			switch {
			case err != nil:
				return err
			case there.seq == 0:
				return snap.copyAll(w, copied)
			case bytes.Equal(there.encode(), snap.state.encode()):
				return snap.copyCursors(w)
			}
			return fmt.Errorf("the destination already holds other records of %s", collection)
		})
	})
}

// ReplaceIn is CopyTo for a store that may have the collection already. The same
// transaction removes what is there, so a collection that was never written in
// this store is emptied in the other.
func (s *Store) ReplaceIn(ctx context.Context, to *Store, collection string, copied func(rows int)) error {
	return s.View(ctx, collection, func(snap *Snapshot) error {
		return to.backend.Write(ctx, collection, func(w Writer) error {
			if err := removeAll(ctx, w); err != nil {
				return err
			}
			if err := snap.copyAll(w, copied); err != nil || snap.state.seq == 0 {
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

// removeAll never writes while a scan is open, which a back end need not allow.
func removeAll(ctx context.Context, w Writer) error {
	for after, more := int64(0), true; more; {
		var seqs []int64
		for row, err := range w.BySeq(after, Range{}, false) {
			if err != nil {
				return err
			}
			seqs, after = append(seqs, row.Seq), row.Seq
			if len(seqs) == copyRows {
				break
			}
		}
		if err := cmp.Or(context.Cause(ctx), w.Remove(seqs)); err != nil {
			return err
		}
		more = len(seqs) == copyRows
	}
	var gone []Cursor
	for cursor, err := range w.Cursors(Range{}) {
		if err != nil {
			return err
		}
		gone = append(gone, Cursor{Name: cursor.Name})
	}
	return w.SetCursors(gone)
}

func (s *Snapshot) copyCursors(w Writer) error {
	return inBatches(s.Cursors(Range{}), func(c Cursor) int { return len(c.Value) }, w.SetCursors)
}

func (s *Snapshot) copyAll(w Writer, copied func(rows int)) error {
	err := inBatches(s.Log(0, ""), func(e Entry) int { return len(e.Data()) }, func(entries []Entry) error {
		var meta []byte
		rows := make([]Row, len(entries))
		for i, entry := range entries {
			rows[i], meta = entry.appendRow(meta)
		}
		copied(len(rows))
		return w.Save(rows)
	})
	if err != nil {
		return err
	}
	// The state keeps the old witness, so the copy's first write takes a new writer id.
	if _, err := w.Advance(); err != nil {
		return err
	}
	return s.copyCursors(w)
}

func inBatches[T any](items iter.Seq2[T, error], size func(T) int, use func([]T) error) error {
	var batch []T
	total := 0
	for item, err := range items {
		if err != nil {
			return err
		}
		batch, total = append(batch, item), total+size(item)
		if len(batch) < copyRows && total < copyBytes {
			continue
		}
		if err := use(batch); err != nil {
			return err
		}
		batch, total = batch[:0], 0
	}
	if len(batch) == 0 {
		return nil
	}
	return use(batch)
}
