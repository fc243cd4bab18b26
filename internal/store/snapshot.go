package store

import (
	"context"
	"errors"
	"iter"
	"time"
)

// Snapshot is one collection at one moment. It is valid only inside View.
// Entries that it returns belong to the caller. Its iterators stop after an
// error, such as the end of View's context, and may be nested.
type Snapshot struct {
	ctx    context.Context
	reader Reader
	state  state
}

// View calls fn with a snapshot, without blocking writers. A collection that
// was never written reads as empty. An open snapshot keeps the store from
// reclaiming space, so read a page and return before waiting on a network.
func (s *Store) View(ctx context.Context, collection string, fn func(*Snapshot) error) error {
	if err := checkAnyName(collection); err != nil {
		return err
	}
	err := s.backend.Read(ctx, collection, func(reader Reader) error {
		state, err := loadState(reader)
		if err != nil {
			return err
		}
		return fn(&Snapshot{ctx: ctx, reader: reader, state: state})
	})
	if errors.Is(err, ErrNoCollection) {
		return fn(&Snapshot{ctx: ctx, reader: emptyReader{}})
	}
	return err
}

// Query is View for a function that returns what it has read.
func Query[T any](
	ctx context.Context, s *Store, collection string, read func(*Snapshot) (T, error),
) (value T, err error) {
	err = s.View(ctx, collection, func(snap *Snapshot) error {
		value, err = read(snap)
		return err
	})
	return value, err
}

// Get reads one record; see Entry.Exists.
func (s *Store) Get(ctx context.Context, collection, id string) (Entry, error) {
	return Query(ctx, s, collection, func(snap *Snapshot) (Entry, error) { return One(snap.Get(id)) })
}

// Cursor reads one cursor, or nil if it is not set.
func (s *Store) Cursor(ctx context.Context, collection, name string) ([]byte, error) {
	return Query(ctx, s, collection, func(snap *Snapshot) ([]byte, error) { return snap.Cursor(name) })
}

// One takes the result of a Get of one id.
func One(entries []Entry, err error) (Entry, error) {
	if err != nil {
		return Entry{}, err
	}
	return entries[0], nil
}

// Get returns an entry for each id; see Entry.Exists.
func (s *Snapshot) Get(ids ...string) ([]Entry, error) { return loadEntries(s.reader, ids) }

// Scan yields the entries in a range, tombstones too, in byte order of id.
func (s *Snapshot) Scan(ids Range) iter.Seq2[Entry, error] {
	return s.decode(s.reader.ByID(ids, false))
}

// Conflicts is Scan for the entries that are in conflict or hold displaced versions.
func (s *Snapshot) Conflicts(ids Range) iter.Seq2[Entry, error] {
	return s.decode(s.reader.ByID(ids, true))
}

// Log yields the entries after a Seq whose ids start with prefix, oldest
// change first. A reader that reaches the end continues from Head.
func (s *Snapshot) Log(after int64, prefix string) iter.Seq2[Entry, error] {
	if after >= s.state.seq {
		return nothing[Entry]
	}
	ids := Range{Prefix: prefix}
	return s.decode(s.reader.BySeq(after, ids, prefix != "" && s.fewAmongLog(after, ids)))
}

func (s *Snapshot) decode(rows iter.Seq2[Row, error]) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for row, err := range rows {
			var entry Entry
			if s.ctx.Err() != nil {
				err = context.Cause(s.ctx)
			} else if err == nil {
				entry, err = decodeRow(row)
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

// fewAmongLog reports whether a range holds so few ids that their index is the
// shorter way through the log, even if it is taken again for each page.
func (s *Snapshot) fewAmongLog(after int64, ids Range) bool {
	const share, most = 100, 20_000
	limit := min((s.state.seq-after)/share, most)
	if limit < 2 {
		return false
	}
	count, err := s.reader.Count(ids, limit)
	return err == nil && count < limit // after a failure the log is read, which then reports it
}

// Head returns the position after the newest entry.
func (s *Snapshot) Head() Position { return s.state.head() }

// At returns the position of a reader that has read this snapshot's log up to seq.
func (s *Snapshot) At(seq int64) Position {
	p := s.Head()
	p.Seq = seq
	return p
}

// Knows reports whether a reader may continue from p. If not, the store was
// restored or rebuilt since, and the reader must start over.
func (s *Snapshot) Knows(p Position) (bool, error) { return s.state.knows(p, s.reader.Cursor) }

// SeqBefore returns the Seq after which the log holds exactly the entries
// stored at t or later.
func (s *Snapshot) SeqBefore(t time.Time) (int64, error) {
	low, high := int64(0), s.state.seq
	for low < high {
		middle, next := low+(high-low)/2, Entry{StoredAt: t}
		for entry, err := range s.Log(middle, "") {
			if err != nil {
				return 0, err
			}
			next = entry
			break
		}
		if next.StoredAt.Before(t) {
			low = next.Seq
		} else {
			high = middle
		}
	}
	return low, nil
}

// Cursor returns a cursor's value, or nil if it is not set.
func (s *Snapshot) Cursor(name string) ([]byte, error) { return s.reader.Cursor(name) }

// Cursors yields the cursors in a range of names, in byte order.
func (s *Snapshot) Cursors(names Range) iter.Seq2[Cursor, error] { return s.reader.Cursors(names) }

// Stats returns the collection's counts.
func (s *Snapshot) Stats() Stats { return s.state.Stats }

type emptyReader struct{}

func (emptyReader) Load(ids []string) ([]Row, error)               { return make([]Row, len(ids)), nil }
func (emptyReader) ByID(Range, bool) iter.Seq2[Row, error]         { return nothing[Row] }
func (emptyReader) Count(Range, int64) (int64, error)              { return 0, nil }
func (emptyReader) BySeq(int64, Range, bool) iter.Seq2[Row, error] { return nothing[Row] }
func (emptyReader) Cursor(string) ([]byte, error)                  { return nil, nil }
func (emptyReader) Cursors(Range) iter.Seq2[Cursor, error]         { return nothing[Cursor] }

func nothing[T any](func(T, error) bool) {}
