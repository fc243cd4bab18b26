package store

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/record/varint"
)

// Stats counts a collection's contents. They are kept up by every write, so
// reading them costs nothing.
type Stats struct {
	Records   int64 `json:"records"`
	Deleted   int64 `json:"deleted"`
	Conflicts int64 `json:"conflicts"`
	// Bytes sums the ids and the shown data.
	Bytes int64 `json:"bytes"`
	// ChangedAt is the StoredAt of the newest entry.
	ChangedAt time.Time `json:"changedAt,omitzero"`
	Pruned    Pruned    `json:"pruned,omitzero"`
}

// count adds an entry to the stats or, with a sign of -1, takes it out.
func (s *Stats) count(e *Entry, sign int64) {
	if !e.Exists() {
		return
	}
	if e.Live() {
		s.Records += sign
	} else {
		s.Deleted += sign
	}
	if e.Versions.Conflict() {
		s.Conflicts += sign
	}
	s.Bytes += sign * int64(len(e.ID)+len(e.Data()))
}

const stateCursor = ".state"

// state is what a collection knows of itself.
type state struct {
	Stats
	seq     int64
	epoch   uint64
	writer  record.Writer
	witness string
}

func (s *state) head() Position { return Position{Epoch: s.epoch, Seq: s.seq, Head: s.seq} }

func (s *state) encode() []byte {
	var buf []byte
	for _, n := range []int64{s.Records, s.Deleted, s.Conflicts, s.Bytes, s.ChangedAt.UnixMicro(), s.seq} {
		buf = binary.AppendVarint(buf, n)
	}
	buf = binary.BigEndian.AppendUint64(buf, s.epoch)
	buf = binary.BigEndian.AppendUint64(buf, uint64(s.writer))
	buf = varint.AppendBytes(buf, s.witness)
	if p := s.Pruned; p.Records > 0 {
		for _, n := range []int64{p.Records, p.Through.UnixMicro(), p.Seq} {
			buf = binary.AppendVarint(buf, n)
		}
	}
	return buf
}

func loadState(from Reader) (state, error) {
	encoded, err := from.Cursor(stateCursor)
	if encoded == nil {
		return state{}, err
	}
	r := varint.NewReader(encoded)
	s := state{
		Stats: Stats{
			Records:   r.Int(),
			Deleted:   r.Int(),
			Conflicts: r.Int(),
			Bytes:     r.Int(),
			ChangedAt: time.UnixMicro(r.Int()).UTC(),
		},
		seq:     r.Int(),
		epoch:   r.Uint64(),
		writer:  record.Writer(r.Uint64()),
		witness: string(r.Bytes()),
	}
	if r.Len() > 0 {
		s.Pruned = Pruned{Records: r.Int(), Through: time.UnixMicro(r.Int()).UTC(), Seq: r.Int()}
	}
	if r.Err() != nil {
		return state{}, fmt.Errorf("the collection's state is %w: %w", ErrDamaged, r.Err())
	}
	return s, nil
}

// knows reports whether the log is the one that p was taken from, and has
// lost nothing that p's reader saw.
func (s *state) knows(p Position, cursor func(name string) ([]byte, error)) (bool, error) {
	switch {
	case p.Head == 0:
		return true, nil
	case p.Epoch == s.epoch:
		return p.Head <= s.seq, nil
	}
	encoded, err := cursor(epochCursor(p.Epoch))
	end, _ := binary.Varint(encoded)
	return p.Head <= end, err
}

// randomID is never zero.
func randomID() uint64 {
	var random [8]byte
	_, _ = rand.Read(random[:]) // documented never to fail
	return binary.BigEndian.Uint64(random[:]) | 1
}
