package store

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// MaxEpochs is how many finished epochs a collection is sure to remember. A
// position from an older one is not known, so its reader starts over.
const MaxEpochs = 100_000

const (
	epochPrefix = ".epoch/"
	// epochCount names the cursor that counts epochs, so that only one in trimEvery reads all the others.
	epochCount = ".epochs"
	trimEvery  = 1000
	// maxTrimmed keeps a commit short where far too many epochs are stored.
	maxTrimmed = 10 * trimEvery
)

// epochCursor names the cursor that stores where a finished epoch ended.
func epochCursor(epoch uint64) string { return fmt.Sprintf("%s%016x", epochPrefix, epoch) }

// trimEpochs counts a new epoch, and now and then drops the oldest.
func (s *stage) trimEpochs() error {
	encoded, err := s.cursor(epochCount)
	count, _ := binary.Uvarint(encoded)
	s.setCursor(epochCount, binary.AppendUvarint(nil, count+1))
	if err != nil || count%trimEvery != 0 {
		return err
	}
	var ends []int64
	for epoch, err := range s.writer.Cursors(Range{Prefix: epochPrefix}) {
		if err != nil {
			return err
		}
		end, _ := binary.Varint(epoch.Value)
		ends = append(ends, end)
	}
	if len(ends) <= MaxEpochs {
		return nil
	}
	slices.Sort(ends)
	oldestKept := ends[min(len(ends)-MaxEpochs, maxTrimmed)]
	for epoch, err := range s.writer.Cursors(Range{Prefix: epochPrefix}) {
		if err != nil {
			return err
		}
		if end, _ := binary.Varint(epoch.Value); end < oldestKept {
			s.setCursor(epoch.Name, nil)
		}
	}
	return nil
}
