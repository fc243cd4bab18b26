package store

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/record"
)

// stage keeps a back-end transaction's writes in memory until they are
// flushed. That lets transactions share a commit and still fail one by one.
type stage struct {
	writer Writer
	now    time.Time
	// spill flushes after every call, for a transaction too large for memory.
	spill bool

	state, stored state
	// newEpoch makes this transaction's first entry start an epoch.
	newEpoch bool

	// prefetched has the back end's rows for some ids, until the next flush.
	prefetched map[string]Row

	*stagedEntries
	bytes   int
	cursors []Cursor
	values  map[string][]byte // cursor name to its last value in cursors
}

// begin loads the collection's state. A store that cannot prove that it is the
// one that made the last write takes a new writer id and a new epoch, so that
// it reissues no version and no log position.
func (s *stage) begin() (err error) {
	s.stored, err = loadState(s.writer)
	if err != nil {
		return err
	}
	s.state = s.stored
	witness, err := s.writer.Witness()
	if witness == "" || witness != s.state.witness {
		s.state.writer, s.newEpoch = record.Writer(randomID()), true
	}
	return err
}

func (s *stage) nextCounter() record.Counter {
	return record.Counter{Writer: s.state.writer, Count: uint64(s.state.seq + 1)}
}

func (s *stage) get(ids []string) ([]Entry, error) {
	entries, err := loadEntries(s.writer, ids)
	if err == nil && len(s.latest) > 0 {
		for i, id := range ids {
			if at, ok := s.latest[id]; ok {
				entries[i] = s.entries[at].Entry
			}
		}
	}
	return entries, err
}

// apply lets edit change each record in turn, and logs those that it changed.
func (s *stage) apply(ids []string, edit func(i int, e *Entry) (changed bool)) ([]Outcome, error) {
	outcomes := make([]Outcome, len(ids))
	err := s.each(ids, func(i int, e *Entry) bool {
		if !edit(i, e) {
			return false
		}
		outcomes[i] = Created
		if e.Exists() {
			outcomes[i] = Updated
		}
		s.log(e)
		return true
	})
	return outcomes, err
}

func (s *stage) each(ids []string, edit func(i int, e *Entry) (changed bool)) error {
	if len(ids) == 0 {
		return nil
	}
	rows, err := s.load(ids)
	if err != nil {
		return err
	}
	s.entries = slices.Grow(s.entries, len(ids))
	for i, id := range ids {
		before := Entry{ID: id}
		at, staged := s.latest[id]
		if staged {
			before = s.entries[at].Entry
		} else if rows[i].Seq != 0 {
			before, err = decodeRow(rows[i])
			if err != nil {
				return err
			}
		}
		last := len(s.entries)
		s.entries = append(s.entries, stagedEntry{Entry: before, replaces: rows[i].Seq})
		next := &s.entries[last].Entry
		if !edit(i, next) {
			s.entries = s.entries[:last]
			continue
		}
		if staged {
			s.entries[at].superseded = true
		}
		s.latest[id] = last
		s.bytes += len(next.Data())
		s.state.count(&before, -1)
		s.state.count(next, +1)
	}
	if s.spill {
		return s.flush()
	}
	return nil
}

// log gives an entry the next place in the log.
func (s *stage) log(e *Entry) {
	if s.newEpoch && s.state.epoch == s.stored.epoch {
		if s.state.seq > 0 {
			s.setCursor(epochCursor(s.state.epoch), binary.AppendVarint(nil, s.state.seq))
		}
		s.state.epoch = randomID()
	}
	if s.now.After(s.state.ChangedAt) {
		s.state.ChangedAt = s.now
	}
	s.state.seq++
	e.Seq, e.StoredAt = s.state.seq, s.state.ChangedAt
}

func (s *stage) cursor(name string) ([]byte, error) {
	if value, ok := s.values[name]; ok {
		return value, nil
	}
	return s.writer.Cursor(name)
}

func (s *stage) setCursor(name string, value []byte) {
	if s.values == nil {
		s.values = map[string][]byte{}
	}
	s.values[name] = value
	s.cursors = append(s.cursors, Cursor{Name: name, Value: value})
}

// attempt runs fn, and undoes what it staged if it fails.
func (s *stage) attempt(fn func() error) error {
	state, entries, cursors := s.state, len(s.entries), len(s.cursors)
	err := fn()
	if err == nil || s.spill {
		return err
	}
	s.state, s.entries, s.cursors = state, s.entries[:entries], s.cursors[:cursors]
	clear(s.latest)
	for i := range s.entries {
		s.latest[s.entries[i].ID] = i
	}
	for _, i := range s.latest {
		s.entries[i].superseded = false
	}
	clear(s.values)
	for _, cursor := range s.cursors {
		s.values[cursor.Name] = cursor.Value
	}
	return err
}

func (s *stage) flush() error {
	defer s.reset()
	s.rows = slices.Grow(s.rows, len(s.entries))
	var forgotten []int64
	for i := range s.entries {
		switch e := &s.entries[i]; {
		case e.superseded:
		case e.Exists():
			var row Row
			row, s.meta = e.appendRow(s.meta)
			row.Replaces = e.replaces
			s.rows = append(s.rows, row)
		case e.replaces != 0:
			forgotten = append(forgotten, e.replaces)
		}
	}
	cursors := make([]Cursor, 0, len(s.values))
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		cursors = append(cursors, Cursor{Name: name, Value: s.values[name]})
	}
	s.cursors, s.bytes, s.prefetched = nil, 0, nil
	clear(s.values)

	if len(forgotten) > 0 {
		if err := s.writer.Remove(forgotten); err != nil {
			return err
		}
	}
	if len(s.rows) > 0 {
		if err := s.writer.Save(s.rows); err != nil {
			return err
		}
	}
	if len(cursors) > 0 {
		return s.writer.SetCursors(cursors)
	}
	return nil
}

func (s *stage) logged() bool { return s.state.seq != s.stored.seq }

// finish hands everything to the back end, ready to commit.
func (s *stage) finish() (err error) {
	if s.state.epoch != s.stored.epoch {
		if err := s.trimEpochs(); err != nil {
			return err
		}
	}
	if s.logged() {
		s.state.witness, err = s.writer.Advance()
		if err != nil {
			return err
		}
	} else {
		s.state.writer = s.stored.writer
	}
	if s.state != s.stored {
		s.setCursor(stateCursor, s.state.encode())
	}
	return s.flush()
}
