package feed

import (
	"math/rand/v2"
	"testing"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

func TestTheIndexCountsWhatFiltersAdmit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	id := func() (text string) {
		for range random.IntN(4) {
			text += string(rune('a' + random.IntN(2)))
		}
		return text
	}
	mark := func() wire.Mark { return wire.Mark{Tag: random.Uint64N(4), Through: random.Int64N(220)} }
	readers := make([]Reader, 500)
	for i := range readers {
		readers[i].After.Seq = random.Int64N(210)
		readers[i].Scope = auth.NewScope([]string{id(), id(), id()}[:random.IntN(4)]...)
		readers[i].Skip = []wire.Mark{mark(), mark(), Live(random.Uint64N(4))}[:random.IntN(4)]
	}
	index, want := newLogIndex(readers), make([]int64, len(readers))
	for seq := int64(1); seq < 200; seq += 1 + random.Int64N(2) {
		entry := &store.Entry{ID: id(), Seq: seq, From: random.Uint64N(4)}
		index.add(entry)
		for i, reader := range readers {
			if seq > reader.After.Seq && reader.Admits(entry) {
				want[i]++
			}
		}
	}
	for i, reader := range readers {
		if got := index.admitted(reader.Filter, reader.After.Seq); got != want[i] {
			t.Errorf("%+v: counted %d, want %d", reader, got, want[i])
		}
	}
}
