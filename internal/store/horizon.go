package store

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/record/varint"
)

// A Horizon is the set of versions that a node has pruned. It goes by their
// counters and by no clock, and it is exact: a version that the node never had is
// not in it, however old. A writer's consecutive counts take the space of one.
type Horizon struct{ blocks map[block][]run }

// A block is as much of one writer's counts as one cursor holds.
type block struct {
	writer record.Writer
	number uint64
}

const (
	blockBits     = 16
	horizonPrefix = ".horizon/"
)

func blockOf(name record.Counter) block { return block{name.Writer, name.Count >> blockBits} }

func (b block) cursor() string { return fmt.Sprintf("%s%s/%x", horizonPrefix, b.writer, b.number) }

// A run is the counts from first to last. A block's runs are sorted and do not touch.
type run struct{ first, last uint64 }

func locate(runs []run, count uint64) (at int, found bool) {
	at, _ = slices.BinarySearchFunc(runs, count, func(r run, count uint64) int { return cmp.Compare(r.last, count) })
	return at, at < len(runs) && runs[at].first <= count
}

// IsZero reports whether nothing has been pruned.
func (h Horizon) IsZero() bool { return len(h.blocks) == 0 }

// Covers reports whether there are versions, and all of them have been pruned.
func (h Horizon) Covers(versions record.Set) bool {
	for _, v := range versions {
		if _, found := locate(h.blocks[blockOf(v.Vector[0])], v.Vector[0].Count); !found {
			return false
		}
	}
	return len(versions) > 0
}

// Of returns the part that concerns the given writers.
func (h Horizon) Of(writers map[record.Writer]bool) Horizon {
	part := Horizon{maps.Clone(h.blocks)}
	maps.DeleteFunc(part.blocks, func(b block, _ []run) bool { return !writers[b.writer] })
	return part
}

func (h Horizon) add(name record.Counter) {
	b, count := blockOf(name), name.Count
	runs := h.blocks[b]
	at, found := locate(runs, count)
	if found {
		return
	}
	joined, from, to := run{count, count}, at, at
	if at > 0 && runs[at-1].last+1 == count {
		joined.first, from = runs[at-1].first, at-1
	}
	if at < len(runs) && runs[at].first == count+1 {
		joined.last, to = runs[at].last, at+1
	}
	h.blocks[b] = slices.Replace(runs, from, to, joined)
}

// load reads the block that holds a name, unless it has been read.
func (h Horizon) load(name record.Counter, cursor func(string) ([]byte, error)) error {
	b := blockOf(name)
	if _, loaded := h.blocks[b]; loaded {
		return nil
	}
	h.blocks[b] = nil
	encoded, err := cursor(b.cursor())
	return cmp.Or(err, h.decode(encoded))
}

func (h Horizon) appendBlock(buf []byte, b block) []byte {
	buf = binary.BigEndian.AppendUint64(buf, uint64(b.writer))
	buf = binary.AppendUvarint(binary.AppendUvarint(buf, b.number), uint64(len(h.blocks[b])))
	end := b.number << blockBits
	for _, r := range h.blocks[b] {
		buf, end = binary.AppendUvarint(binary.AppendUvarint(buf, r.first-end), r.last-r.first), r.last
	}
	return buf
}

// decode takes in any number of blocks.
func (h Horizon) decode(encoded []byte) error {
	r := varint.NewReader(encoded)
	for r.Len() > 0 {
		b := block{record.Writer(r.Uint64()), r.Uint()}
		runs, end := make([]run, r.Count()), b.number<<blockBits
		for i := range runs {
			runs[i].first = end + r.Uint()
			end = runs[i].first + r.Uint()
			runs[i].last = end
		}
		h.blocks[b] = runs
	}
	if r.Err() != nil {
		return fmt.Errorf("the record of what was pruned is damaged: %w", r.Err())
	}
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (h Horizon) MarshalText() ([]byte, error) {
	var buf []byte
	for b := range h.blocks {
		buf = h.appendBlock(buf, b)
	}
	return base64.StdEncoding.AppendEncode(nil, buf), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Horizon) UnmarshalText(text []byte) error {
	h.blocks = map[block][]run{}
	encoded, err := base64.StdEncoding.AppendDecode(nil, text)
	return cmp.Or(err, h.decode(encoded))
}

// Horizon returns all that has been pruned from the collection.
func (s *Snapshot) Horizon() (Horizon, error) {
	if s.state.Pruned.Records == 0 {
		return Horizon{}, nil
	}
	h := Horizon{map[block][]run{}}
	for cursor, err := range s.Cursors(Range{Prefix: horizonPrefix}) {
		err = cmp.Or(err, h.decode(cursor.Value))
		if err != nil {
			return Horizon{}, err
		}
	}
	return h, nil
}
