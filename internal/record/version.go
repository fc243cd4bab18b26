package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// DefaultTie is how much older than the newest version a version may be and
// still win by priority.
const DefaultTie = 2 * time.Second

// Writer identifies one unbroken life of one store.
type Writer uint64

func (w Writer) String() string { return fmt.Sprintf("%016x", uint64(w)) }

// Counter is a point in a writer's life. Counts belong to the store, not the
// record, so a writer never issues one twice.
type Counter struct {
	Writer Writer
	Count  uint64
}

func (c Counter) compare(other Counter) int {
	return cmp.Or(cmp.Compare(c.Writer, other.Writer), cmp.Compare(c.Count, other.Count))
}

// Vector names a version by its first counter. The others are the latest
// writes of other writers that it has seen, most recent first.
type Vector []Counter

func (v Vector) hasSeen(write Counter) bool {
	return slices.ContainsFunc(v, func(seen Counter) bool {
		return seen.Writer == write.Writer && seen.Count >= write.Count
	})
}

// Version is one write of a record. It never changes once made.
type Version struct {
	Vector    Vector
	UpdatedAt time.Time
	Priority  int32
	Tie       time.Duration
	// Basis is a digest of the original data that a chain of edits started
	// from, or zero in an original. It lets a poller on any node recognise a
	// row that a user has since edited or deleted.
	Basis uint64
	Data  Data
}

// Deleted reports whether the version is a tombstone.
func (v Version) Deleted() bool { return v.Data == nil }

// Writer returns who wrote the version.
func (v Version) Writer() Writer { return v.Vector[0].Writer }

// Supersedes reports whether v was written with knowledge of older. Two
// versions with the same name, which only a cloned store can make, are
// concurrent.
func (v Version) Supersedes(older Version) bool {
	return v.Vector.hasSeen(older.Vector[0]) && !older.Vector.hasSeen(v.Vector[0])
}

// Equal reports whether two versions are the same in every field.
func (v Version) Equal(other Version) bool { return newestFirst(v, other) == 0 }

// newestFirst is a total order: live before deleted, then by time and writer.
func newestFirst(a, b Version) int {
	if a.Deleted() != b.Deleted() {
		if a.Deleted() {
			return 1
		}
		return -1
	}
	return cmp.Or(
		b.UpdatedAt.Compare(a.UpdatedAt),
		slices.CompareFunc(b.Vector, a.Vector, Counter.compare),
		bytes.Compare(b.Data, a.Data),
		cmp.Compare(b.Priority, a.Priority),
		cmp.Compare(b.Tie, a.Tie),
		cmp.Compare(b.Basis, a.Basis),
	)
}

// CheckTime reports a time that RFC 3339 cannot spell.
func CheckTime(t time.Time) error {
	const year1, year10000 = -62135596800, 253402300800
	if seconds := t.Unix(); seconds < year1 || seconds >= year10000 {
		return errors.New("updatedAt is outside the years 1 to 9999")
	}
	return nil
}
