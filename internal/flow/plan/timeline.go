package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/syncline/syncline/internal/config"
)

// Seconds is a duration, or a time since the start of a run. In JSON it is a
// number of seconds.
type Seconds time.Duration

// Float returns the number of seconds.
func (s Seconds) Float() float64 { return float64(s) / float64(time.Second) }

func (s Seconds) String() string { return strconv.FormatFloat(s.Float(), 'f', 4, 64) }

// MarshalJSON implements json.Marshaler.
func (s Seconds) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, s.Float(), 'f', -1, 64), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Seconds) UnmarshalJSON(text []byte) error {
	seconds, err := strconv.ParseFloat(string(text), 64)
	*s = Seconds(math.Round(seconds * float64(time.Second)))
	return err
}

// Step is one service's part in a plan or a real run.
type Step struct {
	Name      string       `json:"name"`
	Class     config.Class `json:"class"`
	Partition int          `json:"partition"`
	After     []string     `json:"after"`
	Writes    string       `json:"writes"`

	ReadLock    Seconds `json:"readLock"`
	ReadUnlock  Seconds `json:"readUnlock"`
	ExecDone    Seconds `json:"execDone"`
	WriteLock   Seconds `json:"writeLock"`
	WriteUnlock Seconds `json:"writeUnlock"`

	// ReadWait runs from the last predecessor's write to ReadLock, and WriteWait
	// from ExecDone to WriteLock.
	ReadWait  Seconds `json:"readWait"`
	WriteWait Seconds `json:"writeWait"`

	BytesRead    map[string]int64 `json:"bytesRead"` // for each table that it read-locked
	BytesWritten int64            `json:"bytesWritten"`
}

// Step returns the service's step before anything has happened.
func (n *Node) Step() Step {
	return Step{
		Name:      n.Name,
		Class:     n.Class,
		Partition: n.Partition,
		After:     n.After,
		Writes:    n.Writes,
		BytesRead: map[string]int64{},
	}
}

// Operation is a read or a write of one table.
type Operation struct {
	Service string  `json:"service"`
	Write   bool    `json:"write"`
	From    Seconds `json:"from"`
	To      Seconds `json:"to"`
	Bytes   int64   `json:"bytes"`
}

// Table is the record of what was done to one table.
type Table struct {
	Name         string      `json:"name"`
	BytesRead    int64       `json:"bytesRead"`
	BytesWritten int64       `json:"bytesWritten"`
	Operations   []Operation `json:"operations"` // by start
}

// Summary is what plans and real runs both report.
type Summary struct {
	Flow           string           `json:"flow"`
	Mechanism      config.Mechanism `json:"mechanism"`
	Total          Seconds          `json:"total"`
	Sync           Seconds          `json:"sync"` // all waits
	IO             Seconds          `json:"io"`   // all time under locks
	Deadline       Seconds          `json:"deadline,omitempty"`
	SyncShare      float64          `json:"syncShare,omitempty"` // of the deadline
	IOShare        float64          `json:"ioShare,omitempty"`
	MissedDeadline bool             `json:"missedDeadline"`
	Partitions     [][]string       `json:"partitions,omitempty"`
}

// Timeline is a plan or a real run, in the form that is drawn.
type Timeline struct {
	Summary
	Steps []Step
}

// NewTimeline adds steps up. A deadline of 0 is none.
func NewTimeline(g *Graph, m config.Mechanism, deadline time.Duration, steps []Step) Timeline {
	s := Summary{Flow: g.Flow, Mechanism: m, Deadline: Seconds(deadline), Partitions: g.Partitions}
	for _, step := range steps {
		s.Total = max(s.Total, step.ExecDone, step.WriteUnlock)
		s.Sync += step.ReadWait + step.WriteWait
		s.IO += step.ReadUnlock - step.ReadLock + max(step.WriteUnlock-step.WriteLock, 0) // a failed write has no end
	}
	if deadline > 0 {
		s.SyncShare, s.IOShare = float64(s.Sync)/float64(deadline), float64(s.IO)/float64(deadline)
		s.MissedDeadline = s.Total > s.Deadline
	}
	return Timeline{s, steps}
}

// Tables returns each table's record, in name order.
func (t Timeline) Tables() []Table {
	operations := map[string][]Operation{}
	for _, step := range t.Steps {
		for table, bytes := range step.BytesRead {
			operations[table] = append(
				operations[table], Operation{step.Name, false, step.ReadLock, step.ReadUnlock, bytes},
			)
		}
		if step.WriteUnlock > step.WriteLock || step.BytesWritten > 0 {
			operations[step.Writes] = append(
				operations[step.Writes],
				Operation{step.Name, true, step.WriteLock, step.WriteUnlock, step.BytesWritten},
			)
		}
	}
	tables := make([]Table, 0, len(operations))
	for _, name := range slices.Sorted(maps.Keys(operations)) {
		table := Table{Name: name, Operations: operations[name]}
		slices.SortStableFunc(table.Operations, func(a, b Operation) int { return cmp.Compare(a.From, b.From) })
		for _, op := range table.Operations {
			if op.Write {
				table.BytesWritten += op.Bytes
			} else {
				table.BytesRead += op.Bytes
			}
		}
		tables = append(tables, table)
	}
	return tables
}
