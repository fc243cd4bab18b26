package plan

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Merge returns the model with each group of services made into one service,
// named a+b+c, which does their work one after another.
func (model Model) Merge(groups [][]string) (Model, error) {
	g := model.Graph
	merged := map[string]string{}
	for _, group := range groups {
		if err := g.checkGroup(group, merged); err != nil {
			return Model{}, fmt.Errorf("merge %s: %w", strings.Join(group, ","), err)
		}
	}
	rename := func(service string) string { return cmp.Or(merged[service], service) }

	var services []Service
	var costs []Cost
	place := map[string]int{}
	for i, node := range g.Nodes {
		name := rename(node.Name)
		if _, ok := place[name]; !ok {
			place[name] = len(services)
			services, costs = append(
				services, Service{Name: name, Class: node.Class, Writes: node.Writes},
			), append(
				costs, Cost{},
			)
		}
		service := &services[place[name]]
		service.Reads = append(service.Reads, node.Reads...)
		for _, predecessor := range node.After {
			if rename(predecessor) != name {
				service.After = append(service.After, rename(predecessor))
			}
		}
		costs[place[name]].add(model.Costs[i])
	}
	graph, err := NewGraph(g.Flow, services)
	if err != nil {
		return Model{}, fmt.Errorf("merge the services in between as well: %w", err)
	}
	model.Graph, model.Costs = graph, costs
	return model, nil
}

// checkGroup notes in merged the name that the group's members take.
func (g *Graph) checkGroup(group []string, merged map[string]string) error {
	if len(group) < 2 {
		return errors.New("name at least two services, separated by commas")
	}
	name := strings.Join(group, "+")
	for _, member := range group {
		i, ok := g.index[member]
		if !ok {
			return fmt.Errorf("flow %q has no service named %q", g.Flow, member)
		}
		if _, twice := merged[member]; twice {
			return fmt.Errorf("%q is named twice", member)
		}
		if first, node := g.Nodes[g.index[group[0]]], g.Nodes[i]; node.Class != first.Class ||
			node.Writes != first.Writes {
			return fmt.Errorf("a service has one class and one table, but %s (%s) writes %s and %s (%s) writes %s",
				first.Name, first.Class, first.Writes, node.Name, node.Class, node.Writes)
		}
		merged[member] = name
	}
	return nil
}

func (c *Cost) add(other Cost) {
	c.Read += other.Read
	c.Exec += other.Exec
	c.Write += other.Write
	c.ReadBytes += other.ReadBytes
	c.WriteBytes += other.WriteBytes
}
