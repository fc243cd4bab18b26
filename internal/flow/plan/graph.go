// Package plan holds the rules of a flow, free of I/O and clocks: its graph,
// when each service may start, and the timeline that follows from estimates.
// The runner starts real services by the same [Graph] and [Scheduler].
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/config"
)

// classes are in the order in which matrix A numbers them 1, 2 and 3.
var classes = [...]config.Class{config.Collect, config.Analyze, config.Control}

func classIndex(c config.Class) int { return slices.Index(classes[:], c) }

// Service is a service as it is declared.
type Service struct {
	Name   string
	Class  config.Class
	After  []string
	Reads  []string // collections
	Writes string   // default: its class's table
}

// Node is a service in its place in a graph.
type Node struct {
	Service
	Partition    int      // from 1
	Predecessors []int    // indexes into Graph.Nodes
	Successors   []int    // likewise
	Locks        []string // the tables that it read-locks, in the order to take them
}

// Graph is a flow's services, known to be free of cycles and unknown names.
type Graph struct {
	Flow       string
	Nodes      []Node // in the order of declaration
	Partitions [][]string
	index      map[string]int
}

// GraphError is a mistake in one service's declaration.
type GraphError struct {
	Service string
	Key     string // "class" or "after"; empty for the service as a whole
	Problem string
}

func (e *GraphError) Error() string { return fmt.Sprintf("service %q: %s", e.Service, e.Problem) }

// NewGraph checks and connects services. Its error is a [*GraphError].
func NewGraph(flow string, services []Service) (*Graph, error) {
	g := &Graph{Flow: flow, Nodes: make([]Node, len(services)), index: make(map[string]int, len(services))}
	for i, s := range services {
		if classIndex(s.Class) < 0 {
			return nil, &GraphError{
				s.Name,
				"class",
				fmt.Sprintf("the class must be collect, analyze or control, not %q", s.Class),
			}
		}
		if _, taken := g.index[s.Name]; taken {
			return nil, &GraphError{s.Name, "", "another service has this name"}
		}
		s.Writes = cmp.Or(s.Writes, s.Class.Table(flow))
		g.Nodes[i].Service, g.index[s.Name] = s, i
	}
	for i := range g.Nodes {
		if err := g.connect(i); err != nil {
			return nil, err
		}
	}
	return g, g.partition()
}

func (g *Graph) connect(i int) error {
	node := &g.Nodes[i]
	locks := append([]string{node.Class.Table(g.Flow)}, node.Reads...)
	after := make([]string, 0, len(node.After))
	for _, name := range node.After {
		p, ok := g.index[name]
		if !ok {
			return &GraphError{node.Name, "after", fmt.Sprintf("there is no service named %q in this flow", name)}
		}
		predecessor := &g.Nodes[p]
		if n := len(predecessor.Successors); n > 0 && predecessor.Successors[n-1] == i {
			continue // named twice
		}
		predecessor.Successors = append(predecessor.Successors, i)
		node.Predecessors = append(node.Predecessors, p)
		after, locks = append(after, name), append(locks, predecessor.Writes)
	}
	slices.Sort(locks)
	node.After, node.Locks = after, slices.Compact(locks)
	return nil
}

func (g *Graph) partition() error {
	order, cycle := Sort(len(g.Nodes), func(i int) []int { return g.Nodes[i].Predecessors })
	if cycle != nil {
		names := make([]string, len(cycle))
		for k, i := range cycle {
			names[k] = g.Nodes[i].Name
		}
		return &GraphError{names[0], "after", "services wait for each other in a cycle: " + strings.Join(names, " -> ")}
	}
	last := 0
	for _, i := range order {
		node := &g.Nodes[i]
		node.Partition = 1
		for _, p := range node.Predecessors {
			node.Partition = max(node.Partition, g.Nodes[p].Partition+1)
		}
		last = max(last, node.Partition)
	}
	g.Partitions = make([][]string, last)
	for _, node := range g.Nodes {
		g.Partitions[node.Partition-1] = append(g.Partitions[node.Partition-1], node.Name)
	}
	return nil
}

// Sort orders 0 to n-1 so that each comes after its predecessors. If it cannot,
// it returns a cycle, in which each precedes the next and the last is the first.
func Sort(n int, predecessors func(int) []int) (order, cycle []int) {
	var path []int
	entered, placed := make([]bool, n), make([]bool, n)
	var place func(i int) bool
	place = func(i int) bool {
		if placed[i] {
			return true
		}
		path = append(path, i)
		if entered[i] {
			cycle = path[slices.Index(path, i):]
			slices.Reverse(cycle)
			return false
		}
		entered[i] = true
		for _, p := range predecessors(i) {
			if !place(p) {
				return false
			}
		}
		path, order, placed[i] = path[:len(path)-1], append(order, i), true
		return true
	}
	for i := range n {
		if !place(i) {
			return nil, cycle
		}
	}
	return order, nil
}
