package plan

import (
	"fmt"
	"slices"
)

// Mechanism is a way to keep services from colliding on their tables.
type Mechanism string

// The mechanisms. Only Partition and Dataflow run for real.
const (
	// Partition also holds a service back for those of the previous partition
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

// Scheduler decides when the services of one run may start.
type Scheduler struct {
	graph   *Graph
	blocked []int // by service: the predecessors and groups that have yet to finish
	groups  [][len(classes)]group
	ready   []int
	free    int
}

// group is the services of one class in one partition. Waiting for a group,
// rather than for each member, keeps wide flows linear.
type group struct {
	unfinished int
	waiters    []int
}

// NewScheduler starts a run in which at most parallel services work at once.
func NewScheduler(g *Graph, m Mechanism, parallel int) *Scheduler {
	s := &Scheduler{
		graph:   g,
		blocked: make([]int, len(g.Nodes)),
		groups:  make([][len(classes)]group, len(g.Partitions)+1),
		free:    parallel,
	}
	for i, node := range g.Nodes {
		s.blocked[i] = len(node.Predecessors)
		s.groups[node.Partition][node.Class.index()].unfinished++
	}
	for i := range g.Nodes {
		if m == Partition || m == Queue {
			s.waitForPreviousPartition(i)
		}
		if s.blocked[i] == 0 {
			s.ready = append(s.ready, i)
		}
	}
	return s
}

func (s *Scheduler) waitForPreviousPartition(i int) {
	node := s.graph.Nodes[i]
	var related [len(classes)]bool
	related[node.Class.index()] = true
	for _, p := range node.Predecessors {
		related[s.graph.Nodes[p].Class.index()] = true
	}
	for class, isRelated := range related {
		if previous := &s.groups[node.Partition-1][class]; isRelated && previous.unfinished > 0 {
			previous.waiters = append(previous.waiters, i)
			s.blocked[i]++
		}
	}
}

// Next returns a service that may start now, if there is one. Services come in
// the order in which they became ready, and then in the order of declaration.
func (s *Scheduler) Next() (service int, ok bool) {
	if len(s.ready) == 0 || s.free == 0 {
		return 0, false
	}
	service, s.ready = s.ready[0], s.ready[1:]
	s.free--
	return service, true
}

// Finish reports that a service from Next has written, or never will.
func (s *Scheduler) Finish(service int) {
	s.free++
	node, before := &s.graph.Nodes[service], len(s.ready)
	s.unblock(node.Successors)
	own := &s.groups[node.Partition][node.Class.index()]
	if own.unfinished--; own.unfinished == 0 {
		s.unblock(own.waiters)
	}
	slices.Sort(s.ready[before:])
}

func (s *Scheduler) unblock(services []int) {
	for _, i := range services {
		if s.blocked[i]--; s.blocked[i] == 0 {
			s.ready = append(s.ready, i)
		}
	}
}
