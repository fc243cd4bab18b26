package store

import (
	"context"
	"errors"
	"iter"
)

// Errors that callers may tell apart with errors.Is.
var (
	// ErrUnavailable marks a failure that should pass by itself. A commit that
	// fails with it may or may not have happened.
	ErrUnavailable = errors.New("the store is unavailable")
	// ErrDiskFull marks a write that found no space, or none but the reserve.
	ErrDiskFull = errors.New("the disk is full")
	// ErrReadOnly marks a write to a collection that only sync may change.
	ErrReadOnly = errors.New("the collection is read-only on this node")
	// ErrNoCollection is a back end's answer to reading what was never written.
	ErrNoCollection = errors.New("no such collection")
)

// Backend keeps rows and cursors durably, and knows nothing of versions.
// Package storetest tests every implementation against this contract.
type Backend interface {
	// Collections lists every collection, system ones too, in byte order.
	Collections(ctx context.Context) ([]string, error)
	// Read calls fn with a snapshot, and takes no lock.
	Read(ctx context.Context, collection string, fn func(Reader) error) error
	// Write calls fn under the collection's write lock, and commits durably if
	// fn succeeds. Only the wait for the lock ends with ctx.
	Write(ctx context.Context, collection string, fn func(Writer) error) error
	// ReadLock keeps writers out of the collections, which come sorted.
	ReadLock(ctx context.Context, collections []string) (release func(), err error)
	// Listen arranges, until Close, for changed to be called after any process
	// saves rows. An empty name means that any collection may have changed.
	Listen(changed func(collection string)) error
	// TakeLease takes the named lease, waiting for it or failing with ErrLeaseHeld.
	TakeLease(ctx context.Context, name string, wait bool) (Lease, error)
	// Space says how full the disk is.
	Space() Space
	// Reclaim hands what an existing collection no longer uses back to the file system.
	Reclaim(ctx context.Context, collection string) error
	Close() error
}

// SharedBackend is a Backend that nodes on several machines use at once.
type SharedBackend interface {
	Backend
	// Leased lists the leases now held whose names start with prefix, in byte order.
	Leased(ctx context.Context, prefix string) ([]string, error)
}

// Reader reads one collection. What it returns belongs to the caller.
type Reader interface {
	// Load returns a row for each id, the zero Row where there is none.
	Load(ids []string) ([]Row, error)
	// ByID yields the rows in a range, in byte order of id.
	ByID(ids Range, onlyConflicts bool) iter.Seq2[Row, error]
	// Count counts the rows in a range, up to a limit.
	Count(ids Range, limit int64) (int64, error)
	// BySeq yields the rows in a range that follow a log position, in log order.
	// With few set, the range has so few rows that they are best found by id.
	BySeq(after int64, ids Range, few bool) iter.Seq2[Row, error]
	// Cursor returns nil for a cursor that is not set.
	Cursor(name string) ([]byte, error)
	// Cursors yields the cursors in a range of names, in byte order.
	Cursors(names Range) iter.Seq2[Cursor, error]
}

// Writer is a transaction on one collection. It reads its own writes.
type Writer interface {
	Reader
	// Save stores rows with distinct ids and new, ascending log positions.
	Save(rows []Row) error
	// Remove drops the rows at the given log positions.
	Remove(seqs []int64) error
	// SetCursors stores cursors with distinct names; a nil value deletes one.
	SetCursors(cursors []Cursor) error
	// Witness returns what the latest Advance on this collection returned,
	// unless the store may have been copied or set back since.
	Witness() (string, error)
	// Advance is called before rows are committed.
	Advance() (witness string, err error)
	// CheckLeases fails with ErrLeaseLost unless the leases are still held. They then cannot
	// be taken over before this transaction ends.
	CheckLeases(leases []Lease) error
}

// Row is an entry as a back end keeps it.
type Row struct {
	Seq       int64
	ID        string
	Data      []byte // of the shown version; nil in a tombstone
	UpdatedAt int64  // Unix milliseconds; written for other programs, never read back
	Meta      []byte
	Conflict  bool  // written for ByID, never read back
	Replaces  int64 // in Save, the Seq of the row that has this id now, if any
}

// Cursor is a named value that commits with a collection's records. Names
// that start with "." are the store's own.
type Cursor struct {
	Name  string
	Value []byte
}

// Lease is a lease that a back end has granted.
type Lease interface {
	// Lost is closed when another process may have taken the lease.
	Lost() <-chan struct{}
	Release()
}

// Replaced returns the log positions that saving rows vacates.
func Replaced(rows []Row) []int64 {
	var seqs []int64
	for i := range rows {
		if rows[i].Replaces != 0 {
			seqs = append(seqs, rows[i].Replaces)
		}
	}
	return seqs
}
