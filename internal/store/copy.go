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
			held, err := loadState(w)
			switch {
			case err != nil:
				return err
			case held.seq > 0 && bytes.Equal(held.encode(), snap.state.encode()):
			case held.seq > 0:
				return fmt.Errorf("the destination already holds other records of %s", collection)
			default:
				if err := copyRowsTo(ctx, w, snap, copied); err != nil {
					return err
				}
			}
			return copyCursorsTo(ctx, w, snap)
		})
	})
}

func copyCursorsTo(ctx context.Context, w Writer, snap *Snapshot) error {
	return inBatches(ctx, snap.Cursors(Range{}), func(c Cursor) int { return len(c.Value) }, w.SetCursors)
}

func copyRowsTo(ctx context.Context, w Writer, snap *Snapshot, copied func(rows int)) error {
	err := inBatches(ctx, snap.Log(0, ""), func(e Entry) int { return len(e.Data()) }, func(entries []Entry) error {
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
	_, err = w.Advance()
	return err
}

func inBatches[T any](ctx context.Context, items iter.Seq2[T, error], size func(T) int, use func([]T) error) error {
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
		if err := cmp.Or(context.Cause(ctx), use(batch)); err != nil {
			return err
		}
		batch, total = batch[:0], 0
	}
	if len(batch) == 0 {
		return nil
	}
	return use(batch)
}
