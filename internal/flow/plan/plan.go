package plan

import (
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
)

// maxMatrixC is the most services for which a plan spells out the n x n matrix.
// Beyond it the matrix would outweigh the rest, and each step's After says the same.
const maxMatrixC = 200

// Cost is what a service is expected to take.
type Cost struct {
	Read, Exec, Write     time.Duration
	ReadBytes, WriteBytes int64
}

// Model is all that a plan is made from.
type Model struct {
	Graph    *Graph
	Costs    []Cost // one for each of Graph.Nodes
	Parallel int    // the most services at work at once
	Deadline time.Duration
}

// Plan is the run that a model predicts under one mechanism.
type Plan struct {
	Summary
	Order      []string        `json:"order"`       // the matrices' columns
	A          []int           `json:"A"`           // the class, as 1, 2 or 3
	B          []int           `json:"B"`           // the partition
	C          [][]int8        `json:"C,omitempty"` // 1 where the row precedes the column
	Services   map[string]Step `json:"services"`
	Tables     []Table         `json:"tables"`
	Storage    int64           `json:"storage"`    // bytes
	Conflicts  []Conflict      `json:"conflicts"`  // only None has any
	InConflict []string        `json:"inConflict"` // the services in them

	Timeline Timeline `json:"-"`
}

// Plan predicts a run under mechanism m.
func (model Model) Plan(m config.Mechanism) *Plan {
	g := model.Graph
	timeline := NewTimeline(g, m, model.Deadline, simulate(g, model.Costs, m, model.Parallel))
	p := &Plan{
		Summary: timeline.Summary, Timeline: timeline, Tables: timeline.Tables(), C: g.matrixC(),
		Services: make(map[string]Step, len(g.Nodes)), Conflicts: []Conflict{}, InConflict: []string{},
	}
	if m == config.None {
		for _, table := range p.Tables {
			p.Conflicts = append(p.Conflicts, table.Conflicts()...)
		}
	}
	inConflict := map[string]bool{}
	for _, conflict := range p.Conflicts {
		for _, service := range conflict.Services {
			inConflict[service] = true
		}
	}
	for _, step := range timeline.Steps {
		p.Order, p.A, p.B = append(
			p.Order, step.Name,
		), append(
			p.A, classIndex(step.Class)+1,
		), append(
			p.B, step.Partition,
		)
		p.Services[step.Name] = step
		p.Storage += step.BytesWritten
		if inConflict[step.Name] {
			p.InConflict = append(p.InConflict, step.Name)
		}
	}
	if m == config.Isolated {
		p.Storage *= 2
	}
	return p
}

func (g *Graph) matrixC() [][]int8 {
	if len(g.Nodes) > maxMatrixC {
		return nil
	}
	c := make([][]int8, len(g.Nodes))
	for i, node := range g.Nodes {
		c[i] = make([]int8, len(g.Nodes))
		for _, j := range node.Successors {
			c[i][j] = 1
		}
	}
	return c
}

// spread divides the bytes that a service is expected to read evenly among the
// tables that its input comes from, or gives them to its class's table.
func (g *Graph) spread(node *Node, bytes int64) map[string]int64 {
	sources := slices.Clone(node.Reads)
	for _, p := range node.Predecessors {
		sources = append(sources, g.Nodes[p].Writes)
	}
	if len(sources) == 0 {
		sources = node.Locks
	}
	byTable := make(map[string]int64, len(node.Locks))
	for _, table := range node.Locks {
		byTable[table] = 0
	}
	for _, table := range sources {
		byTable[table] += bytes / int64(len(sources))
	}
	byTable[sources[0]] += bytes % int64(len(sources))
	return byTable
}
