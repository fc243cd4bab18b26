// Package store keeps collections: named sets of versioned records, each with
// a change log and with cursors that commit together with its records.
//
// Everything that decides what a write means lives here, once. A Backend only
// keeps rows.
package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/record"
)

// Rules are what a node is configured to apply to its writes to a collection.
type Rules struct {
	Priority int32
	Tie      time.Duration
	MaxData  int
	// ReadOnly refuses every change but those merged from a peer.
	ReadOnly bool
}

// DefaultRules apply where nothing is configured.
var DefaultRules = Rules{Tie: record.DefaultTie, MaxData: record.DefaultMaxData}

// Check reports why a record cannot be stored, as a *RecordError.
func (r Rules) Check(id string, data record.Data) error {
	if err := record.CheckID(id); err != nil {
		return &RecordError{ID: id, Err: err}
	}
	if len(data) > r.MaxData {
		return &RecordError{
			ID:  id,
			Err: fmt.Errorf("%w: %d bytes, and the collection's max_record is %d", ErrTooLarge, len(data), r.MaxData),
		}
	}
	return nil
}

// Writable fails with ErrReadOnly unless this node may write to a collection itself.
func (r Rules) Writable(collection string) error {
	if r.ReadOnly {
		return fmt.Errorf(
			"%s: %w (read_only is set): write on the node that it is synced from", collection, ErrReadOnly,
		)
	}
	return nil
}

// Options configure a Store. The zero value is ready to use.
type Options struct {
	// Rules returns a collection's rules; by default, DefaultRules.
	Rules func(collection string) Rules
	// Now is the clock; by default, time.Now.
	Now func() time.Time
}

// Store is safe for concurrent use, and any number of processes may use the
// same data at once.
type Store struct {
	backend Backend
	options Options

	mu     sync.Mutex
	queues map[string]*writeQueue

	watchers watchers
}

// New returns a store over backend, which it takes over. It does no I/O.
func New(backend Backend, options Options) *Store {
	if options.Rules == nil {
		options.Rules = func(string) Rules { return DefaultRules }
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Store{backend: backend, options: options, queues: map[string]*writeQueue{}}
}

// Close releases the store's files or connections.
func (s *Store) Close() error { return s.backend.Close() }

// Now reads the clock that writes are dated by.
func (s *Store) Now() time.Time { return s.options.Now() }

// Rules returns the rules of a collection.
func (s *Store) Rules(collection string) Rules { return s.options.Rules(collection) }

// Collections lists, in byte order, the users' collections that have had a record.
func (s *Store) Collections(ctx context.Context) ([]string, error) {
	names, err := s.backend.Collections(ctx)
	return slices.DeleteFunc(
		names, func(name string) bool { return record.IsSystem(name) || s.unwritten(ctx, name) },
	), err
}

// unwritten reports whether a collection exists only because of a refused write or
// a cursor. One that cannot be read counts as written, so that its reader reports why.
func (s *Store) unwritten(ctx context.Context, collection string) (empty bool) {
	written := &s.queue(collection).written
	if !written.Load() {
		_ = s.View(ctx, collection, func(snap *Snapshot) error {
			empty = snap.Head().Seq == 0
			written.Store(!empty)
			return nil
		})
	}
	return empty
}

// ReadLock keeps every writer out of the collections until release is called.
// Views taken meanwhile are consistent across them.
func (s *Store) ReadLock(ctx context.Context, collections ...string) (release func(), err error) {
	for _, name := range collections {
		if err := checkAnyName(name); err != nil {
			return nil, err
		}
	}
	return s.backend.ReadLock(ctx, slices.Compact(slices.Sorted(slices.Values(collections))))
}

func checkAnyName(name string) error { return record.CheckCollection(strings.TrimPrefix(name, "_")) }
