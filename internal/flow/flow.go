// Package flow runs flows: graphs of local services that share tables under
// locks. A service holds no lock while it executes, and its output commits
// together with the record of what it has read, or not at all.
package flow

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/flow/invoke"
	"github.com/syncline/syncline/internal/flow/plan"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// Flow is a flow's configuration, checked and ready to run.
type Flow struct {
	Name   string
	Config config.Flow
	Graph  *plan.Graph

	services []service // as Graph.Nodes
	changes  []config.Selection
	cron     *cronSchedule
}

type service struct {
	node    *plan.Node
	config  *config.Service
	invoker invoke.Service
	reads   []*source
	// prefix goes before each id that the service prints.
	prefix string
	// guarded holds the prefixes of the ids that it both reads and writes.
	guarded []string
}

func compileAll(cfg *config.Config, tokens *store.Store) ([]*Flow, error) {
	var flows []*Flow
	var errs []error
	for name, settings := range cfg.Flows.All() {
		f, err := compile(cfg, tokens, name, settings)
		flows, errs = append(flows, f), append(errs, config.At(err, "flows", name))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return flows, checkTriggerCycles(flows)
}

func compile(cfg *config.Config, tokens *store.Store, name string, settings config.Flow) (*Flow, error) {
	if err := record.CheckCollection(config.Analyze.Table(name)); err != nil {
		return nil, fmt.Errorf("a flow's name starts the names of its tables, and %w", err)
	}
	graph, err := newGraph(name, settings.Services)
	if err != nil {
		return nil, err
	}
	f := &Flow{Name: name, Config: settings, Graph: graph, services: make([]service, len(graph.Nodes))}
	f.cron, err = parseCron(settings.Trigger)
	errs := []error{config.At(err, "trigger")}
	for _, change := range settings.Trigger.Change {
		change.Prefix = withNode(change.Prefix, cfg)
		f.changes = append(f.changes, change)
	}
	for i := range f.services {
		s := &f.services[i]
		s.node, s.config = &graph.Nodes[i], &settings.Services[i].Value
		errs = append(errs, config.At(s.compile(cfg, tokens), "services", s.node.Name))
	}
	for i := range f.services {
		f.guard(&f.services[i])
	}
	return f, errors.Join(errs...)
}

func newGraph(flow string, services config.Named[config.Service]) (*plan.Graph, error) {
	declared := make([]plan.Service, 0, len(services))
	for name, s := range services.All() {
		service := plan.Service{Name: name, Class: s.Class, After: s.After, Writes: s.Writes}
		for _, read := range s.Reads {
			service.Reads = append(service.Reads, read.Collection)
		}
		declared = append(declared, service)
	}
	graph, err := plan.NewGraph(flow, declared)
	if mistake, ok := errors.AsType[*plan.GraphError](err); ok {
		err = errors.New(mistake.Problem)
		if mistake.Key != "" {
			err = config.At(err, mistake.Key)
		}
		return nil, config.At(err, "services", mistake.Service)
	}
	return graph, err
}

func (s *service) compile(cfg *config.Config, tokens *store.Store) (err error) {
	s.prefix = withNode(s.config.Prefix, cfg)
	if s.config.Writes == "" {
		s.prefix += s.node.Name + "/"
	}
	s.invoker, err = newInvoker(s.config, cfg.Dir(), tokens)
	errs, keys := []error{err}, map[string]bool{}
	for i, read := range s.config.Reads {
		read.Prefix = withNode(read.Prefix, cfg)
		source, err := newSource(read)
		if keys[source.key] {
			err = errors.New("repeats an earlier item")
		}
		keys[source.key] = true
		s.reads, errs = append(s.reads, source), append(errs, config.At(err, "reads", strconv.Itoa(i)))
	}
	return errors.Join(errs...)
}

func newInvoker(s *config.Service, dir string, tokens *store.Store) (invoke.Service, error) {
	switch {
	case s.HTTP != nil:
		settings := s.HTTP.HTTP
		// Twice the service's timeout, so that it is the one that is reported.
		settings.Timeout = cmp.Or(settings.Timeout, 2*s.Timeout)
		client, err := outbound.New(settings, outbound.Options{URL: s.HTTP.URL, Store: tokens})
		return invoke.HTTP{Client: client, URL: s.HTTP.URL}, config.At(err, "http")
	case s.JQ != "":
		compiled, err := jq.Compile(s.JQ)
		jq := invoke.JQ{Expr: compiled}
		if s.Slurp {
			jq.Input = invoke.AllLines
		} else if len(s.Reads) == 0 && len(s.After) == 0 {
			jq.Input = invoke.Null
		}
		return jq, config.At(err, "jq")
	}
	command := invoke.Command{Args: s.Run, Dir: cmp.Or(string(s.Dir), dir)}
	for name, value := range s.Env {
		command.Env = append(command.Env, name+"="+value.Reveal())
	}
	return command, nil
}

func (f *Flow) guard(s *service) {
	for _, source := range s.reads {
		if s.mayWrite(source.Selection) {
			s.guarded = append(s.guarded, source.Prefix)
		}
	}
	for _, p := range s.node.Predecessors {
		if predecessor := &f.services[p]; s.mayWrite(
			config.Selection{Collection: predecessor.node.Writes, Prefix: predecessor.prefix},
		) {
			s.guarded = append(s.guarded, predecessor.prefix)
		}
	}
}

func (s *service) mayWrite(ids config.Selection) bool {
	return s.node.Writes == ids.Collection &&
		(strings.HasPrefix(s.prefix, ids.Prefix) || strings.HasPrefix(ids.Prefix, s.prefix))
}

// checkTriggerCycles refuses flows that could set each other off for ever. A
// flow's own output never triggers it, so one flow alone is no cycle.
func checkTriggerCycles(flows []*Flow) error {
	_, cycle := plan.Sort(len(flows), func(i int) (triggers []int) {
		for j, other := range flows {
			if i != j && other.mayTrigger(flows[i]) {
				triggers = append(triggers, j)
			}
		}
		return triggers
	})
	if cycle == nil {
		return nil
	}
	names := make([]string, len(cycle))
	for k, i := range cycle {
		names[k] = flows[i].Name
	}
	err := fmt.Errorf(
		"flows trigger each other in a cycle: %s; join them into one flow, or keep them apart with prefixes",
		strings.Join(names, " -> "),
	)
	return config.At(err, "flows", names[0], "trigger", "change")
}

func (f *Flow) mayTrigger(other *Flow) bool {
	for _, change := range other.changes {
		for i := range f.services {
			if f.services[i].mayWrite(change) {
				return true
			}
		}
	}
	return false
}

func withNode(prefix string, cfg *config.Config) string {
	return strings.ReplaceAll(prefix, "{node}", cfg.Node)
}
