package postgres

import (
	"bytes"
	"context"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/store"
)

// Readers who arrive together share a snapshot, as writers share a commit, so
// the busier a node is the less each read costs. Nobody joins a snapshot that
// has begun, so each still sees every commit that preceded its call.

// snapshotLine opens one collection's snapshots, one at a time.
type snapshotLine struct {
	opening sync.Mutex
	next    *snapshot // guarded by Backend.linesMu
}

type snapshot struct {
	*reader
	users sync.WaitGroup
	ready chan struct{}
	err   error

	mu      sync.Mutex
	cursors map[string][]byte

	loading  sync.Mutex
	loadMu   sync.Mutex
	nextLoad *sharedLoad
}

// sharedLoad is one query for the ids of all who waited for the connection.
type sharedLoad struct {
	ids  []string
	once sync.Once
	rows []store.Row
	err  error
}

// Read implements store.Backend.
func (b *Backend) Read(ctx context.Context, collection string, fn func(store.Reader) error) error {
	snap := b.join(collection)
	defer snap.users.Done()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-snap.ready:
	}
	if snap.err != nil {
		return snap.err
	}
	return fn(snap)
}

func (b *Backend) join(collection string) *snapshot {
	b.linesMu.Lock()
	defer b.linesMu.Unlock()
	line := b.lines[collection]
	if line == nil {
		line = &snapshotLine{}
		b.lines[collection] = line
	}
	if line.next == nil {
		snap := &snapshot{ready: make(chan struct{}), cursors: map[string][]byte{}}
		line.next = snap
		go b.hold(line, snap, collection)
	}
	line.next.users.Add(1)
	return line.next
}

// hold opens a snapshot and keeps it until its last user has left.
func (b *Backend) hold(line *snapshotLine, snap *snapshot, collection string) {
	line.opening.Lock()
	closeDoor := sync.OnceFunc(func() {
		b.linesMu.Lock()
		defer b.linesMu.Unlock()
		line.next = nil
	})
	announce := func(err error) {
		closeDoor()
		snap.err = err
		close(snap.ready)
		line.opening.Unlock()
	}
	err := b.with(b.life, b.reads, func(c *conn) error {
		closeDoor()
		snap.reader = newReader(c, collection)
		announce(snap.begin())
		snap.users.Wait()
		return nil
	})
	if err != nil {
		announce(err)
	}
}

func (s *snapshot) begin() error {
	var exists bool
	var batch pgx.Batch
	batch.Queue(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`)
	batch.Queue(`SELECT EXISTS (SELECT FROM syncline_collections WHERE name = $1)`, s.collection).
		QueryRow(func(row pgx.Row) error { return row.Scan(&exists) })
	if err := s.conn.send(&batch); err != nil || exists {
		return err
	}
	return store.ErrNoCollection
}

// Cursor asks once for what every user reads, such as the collection's state.
func (s *snapshot) Cursor(name string) (value []byte, err error) {
	const remembered = 16
	s.mu.Lock()
	defer s.mu.Unlock()
	value, known := s.cursors[name]
	if !known {
		if value, err = s.reader.Cursor(name); err == nil && len(s.cursors) < remembered {
			s.cursors[name] = value
		}
	}
	return bytes.Clone(value), err
}

// Load joins those of other users, such as the look-ups of a fleet's tokens.
func (s *snapshot) Load(ids []string) ([]store.Row, error) {
	s.loadMu.Lock()
	if s.nextLoad == nil {
		s.nextLoad = &sharedLoad{}
	}
	load, first := s.nextLoad, len(s.nextLoad.ids)
	load.ids = append(load.ids, ids...)
	s.loadMu.Unlock()

	load.once.Do(func() {
		s.loading.Lock()
		defer s.loading.Unlock()
		s.loadMu.Lock()
		s.nextLoad = nil
		s.loadMu.Unlock()
		load.rows, load.err = s.reader.Load(load.ids)
	})
	return load.rows[first:][:len(ids):len(ids)], load.err
}
