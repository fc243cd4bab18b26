package config

import (
	"fmt"
	"slices"
)

// Class is a service's kind of work. It names the table that it writes by default.
type Class string

// The classes of service.
const (
	Collect Class = "collect"
	Analyze Class = "analyze"
	Control Class = "control"
)

// Table returns the name of a flow's table for this class.
func (c Class) Table(flow string) string { return flow + "-" + string(c) }

// Mechanism is a way to keep services from colliding on their tables.
type Mechanism string

// The mechanisms. Only Partition and Dataflow run for real.
const (
	// Partition also makes a service wait for those of the previous partition
	// that have its class or a predecessor's.
	Partition Mechanism = "partition"
	// Dataflow starts a service once its predecessors have written.
	Dataflow Mechanism = "dataflow"
	// Queue is Partition with tables that serve one operation at a time.
	Queue Mechanism = "queue"
	// Isolated gives each service private storage.
	Isolated Mechanism = "isolated"
	// None takes no locks.
	None Mechanism = "none"
)

// Mechanisms lists them all.
var Mechanisms = []Mechanism{Partition, Dataflow, Queue, Isolated, None}

// Check returns an error unless m is a mechanism.
func (m Mechanism) Check() error {
	if !slices.Contains(Mechanisms, m) {
		return fmt.Errorf("unknown mechanism %q: use partition, dataflow, queue, isolated or none", m)
	}
	return nil
}

// CheckRunnable returns an error unless m runs for real.
func (m Mechanism) CheckRunnable() error {
	if err := m.Check(); err != nil || m == Partition || m == Dataflow {
		return err
	}
	return fmt.Errorf("the %s mechanism can only be planned: run with partition or dataflow", m)
}
