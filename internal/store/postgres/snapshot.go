package postgres

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/store"
)

// Readers who arrive together share a snapshot, as writers share a commit, so
// the busier a node is the less each read costs. Nobody joins a snapshot that
// has begun, so each still sees every commit that preceded its call.

// snapshotQueue opens one collection's snapshots, one at a time. It exists only while one is opening.
type snapshotQueue struct {
	opening sync.Mutex
	next    *snapshot // guarded by Backend.queuesMu
}

type snapshot struct {
	*reader
	// users counts the calls of Read that have not returned, and wanted those whose context has not ended.
	users, wanted sync.WaitGroup
	ready         chan struct{}
	err           error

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
	stop := context.AfterFunc(ctx, snap.wanted.Done)
	defer func() {
		if stop() {
			snap.wanted.Done()
		}
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-snap.ready:
	}
	if snap.err != nil {
		return snap.err
	}
	err := fn(snap)
	if errors.Is(err, errUnwanted) {
		return context.Cause(ctx)
	}
	return err
}

var errUnwanted = errors.New("every reader of the snapshot has been cancelled")

func (b *Backend) join(collection string) *snapshot {
	b.queuesMu.Lock()
	defer b.queuesMu.Unlock()
	queue := b.queues[collection]
	if queue == nil {
		queue = &snapshotQueue{}
		b.queues[collection] = queue
	}
	if queue.next == nil {
		queue.next = &snapshot{ready: make(chan struct{}), cursors: map[string][]byte{}}
		go b.serve(queue, queue.next, collection)
	}
	queue.next.users.Add(1)
	queue.next.wanted.Add(1)
	return queue.next
}

// serve opens a snapshot and keeps it until its last user has left. Interrupting
// a statement ends the connection, so that waits until no user wants the snapshot.
func (b *Backend) serve(queue *snapshotQueue, snap *snapshot, collection string) {
	queue.opening.Lock()
	stopJoining := sync.OnceFunc(func() {
		b.queuesMu.Lock()
		defer b.queuesMu.Unlock()
		queue.next = nil
	})
	announce := func(err error) {
		stopJoining()
		snap.err = err
		close(snap.ready)
		b.queuesMu.Lock()
		defer b.queuesMu.Unlock()
		if queue.next == nil {
			delete(b.queues, collection)
		}
		queue.opening.Unlock()
	}
	ctx, interrupt := context.WithCancelCause(b.life)
	defer interrupt(nil)
	err := b.with(ctx, b.reads, func(c *conn) error {
		stopJoining()
		snap.reader = newReader(c, collection)
		announce(snap.begin())
		snap.wanted.Wait()
		interrupt(errUnwanted)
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
		value, err = s.reader.Cursor(name)
		if err == nil && len(s.cursors) < remembered {
			s.cursors[name] = value
		}
	}
	return bytes.Clone(value), err
}

// Load shares one query with the snapshot's other users, such as the look-ups of a fleet's tokens.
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
