package feed

import (
	"slices"

	"github.com/syncline/syncline/internal/store"
)

// A logIndex sorts a stretch of the log by the readers' prefixes, so that the
// cost of counting for a fleet is the sum of readers and entries, not their product.
type logIndex struct {
	lengths  []int // of the prefixes
	byPrefix map[string]*prefixLog
}

// A prefixLog has the Seqs of the entries under one prefix, in ascending order.
type prefixLog struct {
	all      []int64
	bySender map[uint64][]int64
}

func newLogIndex(readers []Reader) *logIndex {
	index := &logIndex{byPrefix: map[string]*prefixLog{}}
	for _, reader := range readers {
		for _, prefix := range reader.Scope {
			index.byPrefix[prefix] = &prefixLog{bySender: map[uint64][]int64{}}
			if !slices.Contains(index.lengths, len(prefix)) {
				index.lengths = append(index.lengths, len(prefix))
			}
		}
	}
	return index
}

// add takes entries in the order of the log.
func (x *logIndex) add(e *store.Entry) {
	for _, length := range x.lengths {
		if length > len(e.ID) {
			continue
		}
		if log := x.byPrefix[e.ID[:length]]; log != nil {
			log.all = append(log.all, e.Seq)
			if e.From != 0 {
				log.bySender[e.From] = append(log.bySender[e.From], e.Seq)
			}
		}
	}
}

// admitted counts the entries after a Seq that one of the readers' filters admits.
func (x *logIndex) admitted(f Filter, after int64) int64 {
	echoed := map[uint64]int64{}
	for _, mark := range f.Skip {
		echoed[mark.Tag] = max(echoed[mark.Tag], mark.Through, after)
	}
	count := 0
	for _, prefix := range f.Scope {
		log := x.byPrefix[prefix]
		count += countAfter(log.all, after)
		for tag, through := range echoed {
			count -= countAfter(log.bySender[tag], after) - countAfter(log.bySender[tag], through)
		}
	}
	return int64(count)
}

func countAfter(seqs []int64, seq int64) int {
	at, found := slices.BinarySearch(seqs, seq)
	if found {
		at++
	}
	return len(seqs) - at
}
