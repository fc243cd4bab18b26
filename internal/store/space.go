package store

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/syncline/syncline/internal/record"
)

// recordOverhead is about how many bytes a stored record takes besides its id and data.
const recordOverhead = 100

// Weight estimates the disk space of a record. A delete adds none.
func Weight(id string, data record.Data) int64 {
	if data == nil {
		return 0
	}
	return int64(len(id) + len(data) + recordOverhead)
}

// Weight estimates the disk space of a collection's records.
func (s Stats) Weight() int64 { return s.Bytes + s.Records*recordOverhead }

// Space is how full a store's disk is, in bytes. It is zero where that is not known.
type Space struct {
	Free  int64 `json:"free"`
	Total int64 `json:"total"`
}

// Reserve is the space that new records may not take, so that the work which
// frees space, and must record its progress to do so, can go on.
func (s Space) Reserve() int64 { return min(max(s.Total/20, 64<<20), 256<<20, s.Total/4) }

// Admit fails with ErrDiskFull unless the reserve is whole, and would stay half so after a write.
func (s Space) Admit(bytes int64) error {
	reserve := s.Reserve()
	if needed := max(reserve, reserve/2+bytes); s.Total > 0 && s.Free < needed {
		return fmt.Errorf("%w: %s is free, and taking in records needs %s",
			ErrDiskFull, humanize.IBytes(uint64(s.Free)), humanize.IBytes(uint64(needed)))
	}
	return nil
}

// Space looks at the disk, which is cheap.
func (s *Store) Space() Space { return s.backend.Space() }

// Reclaim hands the space that a collection no longer uses back to the file system.
func (s *Store) Reclaim(ctx context.Context, collection string) error {
	if err := checkAnyName(collection); err != nil {
		return err
	}
	return s.backend.Reclaim(ctx, collection)
}

type reserveKey struct{}

// UsingReserve returns a context whose writes go on while intake is paused. It
// is for work that pruning may be waiting for.
func UsingReserve(ctx context.Context) context.Context {
	return context.WithValue(ctx, reserveKey{}, true)
}

// An intake keeps one transaction's new records out of the reserve. A nil one admits all.
type intake struct {
	backend Backend
	taken   int64
}

func (s *Store) intake(ctx context.Context, collection string) *intake {
	if record.IsSystem(collection) || ctx.Value(reserveKey{}) != nil {
		return nil
	}
	return &intake{backend: s.backend}
}

// admit counts bytes twice, since they go to a log before they go to their
// place. Bytes admitted earlier count once, since they may be in the log already.
func (in *intake) admit(bytes int64) error {
	if in == nil || bytes == 0 {
		return nil
	}
	in.taken += bytes
	return in.backend.Space().Admit(in.taken + bytes)
}
