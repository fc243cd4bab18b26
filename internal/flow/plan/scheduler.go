package plan

import (
	"slices"

	"github.com/syncline/syncline/internal/config"
)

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
func NewScheduler(g *Graph, m config.Mechanism, parallel int) *Scheduler {
	s := &Scheduler{
		graph:   g,
		blocked: make([]int, len(g.Nodes)),
		groups:  make([][len(classes)]group, len(g.Partitions)+1),
		free:    parallel,
	}
	for i, node := range g.Nodes {
		s.blocked[i] = len(node.Predecessors)
		s.groups[node.Partition][classIndex(node.Class)].unfinished++
	}
	for i := range g.Nodes {
		if m == config.Partition || m == config.Queue {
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
	related[classIndex(node.Class)] = true
	for _, p := range node.Predecessors {
		related[classIndex(s.graph.Nodes[p].Class)] = true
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
	own := &s.groups[node.Partition][classIndex(node.Class)]
	own.unfinished--
	if own.unfinished == 0 {
		s.unblock(own.waiters)
	}
	slices.Sort(s.ready[before:])
}

func (s *Scheduler) unblock(services []int) {
	for _, i := range services {
		s.blocked[i]--
		if s.blocked[i] == 0 {
			s.ready = append(s.ready, i)
		}
	}
}
