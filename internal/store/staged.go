package store

import "sync"

// stagedEntries are the large buffers of a stage, which later commits reuse.
type stagedEntries struct {
	entries []stagedEntry
	latest  map[string]int // id to its last index in entries
	rows    []Row
	meta    []byte
}

var spareEntries = sync.Pool{New: func() any { return &stagedEntries{latest: map[string]int{}} }}

func takeEntries() *stagedEntries { return spareEntries.Get().(*stagedEntries) }

// reset lets go of the records' data.
func (s *stagedEntries) reset() {
	clear(s.entries)
	clear(s.rows)
	clear(s.latest)
	s.entries, s.rows, s.meta = s.entries[:0], s.rows[:0], s.meta[:0]
}

func (s *stagedEntries) release() {
	s.reset()
	spareEntries.Put(s)
}

// stagedEntry is a record's next state. If it does not exist, it is forgotten.
type stagedEntry struct {
	Entry
	replaces   int64 // the Seq of the back end's row for this id
	superseded bool  // by a later staged entry
}
