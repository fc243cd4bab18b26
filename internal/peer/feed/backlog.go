package feed

import (
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// Backlogs reads at most this many changes, or bytes, from the end of the log.
const (
	backlogWindow = 50_000
	backlogBytes  = 64 << 20
)

// A Reader is another node's progress through this node's log.
type Reader struct {
	After store.Position `json:"after"`
	Filter
}

// A Backlog counts the records that another node has yet to acknowledge.
type Backlog struct {
	Records int64 `json:"backlog"`
	// AtMost says that the reader is so far behind that Records is an upper bound.
	AtMost bool `json:"backlogAtMost,omitempty"`
}

// Backlogs counts for all the readers in one bounded pass over the log.
func Backlogs(snap *store.Snapshot, readers ...Reader) ([]Backlog, error) {
	head, stats := snap.Head().Seq, snap.Stats()
	window := min(backlogWindow, backlogBytes/(1+stats.Bytes/max(1, stats.Records)))
	floor, from := max(0, head-window), head
	backlogs, after := make([]Backlog, len(readers)), make([]int64, len(readers))
	for i, reader := range readers {
		resumed, _, err := job.Resume(snap, reader.After)
		if err != nil {
			return nil, err
		}
		after[i] = resumed.Seq
		if after[i] < floor {
			backlogs[i] = Backlog{Records: floor - after[i], AtMost: true}
		}
		from = min(from, max(after[i], floor))
	}
	recent := newLogIndex(readers)
	for entry, err := range snap.Log(from, "") {
		if err != nil {
			return nil, err
		}
		recent.add(&entry)
	}
	for i, reader := range readers {
		backlogs[i].Records = min(
			backlogs[i].Records+recent.admitted(reader.Filter, after[i]), stats.Records+stats.Deleted,
		)
	}
	return backlogs, nil
}
