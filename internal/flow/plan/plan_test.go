package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/flow/plan"
)

// The published price response business, with its services numbered as in the
// article that docs/flows.md cites. The sizes fit the timestamps that it quotes.
var business = map[rune]struct {
	class                  config.Class
	readKB, execMS, sizeKB int64
}{
	'1': {config.Collect, 20, 150, 18}, '2': {config.Collect, 15, 150, 15}, '3': {config.Collect, 15, 150, 15},
	'4': {config.Analyze, 30, 250, 24}, '5': {config.Analyze, 15, 150, 12}, '6': {config.Analyze, 40, 150, 15},
	'7': {config.Control, 18, 150, 12},
}

// Each word is a service and then its predecessors.
const (
	serial   = "1 2 312 412 53 645 76"
	parallel = "1 2 3 4123 5123 645 76"
)

func published(t *testing.T, structure string) plan.Model {
	t.Helper()
	model := plan.Model{Parallel: 7, Deadline: time.Second}
	var services []plan.Service
	for word := range strings.FieldsSeq(structure) {
		s := business[rune(word[0])]
		services = append(services, plan.Service{Name: word[:1], Class: s.class, After: strings.Split(word[1:], "")})
		model.Costs = append(model.Costs, plan.Cost{
			Read: time.Duration(s.readKB) * time.Millisecond / 10, ReadBytes: s.readKB * 1000,
			Exec:  time.Duration(s.execMS) * time.Millisecond,
			Write: time.Duration(s.sizeKB) * time.Millisecond / 5, WriteBytes: s.sizeKB * 1000,
		})
	}
	var err error
	model.Graph, err = plan.NewGraph("price", services)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s = %s, want %s", what, text, want)
	}
}

func TestPublishedSerialStructure(t *testing.T) {
	model := published(t, serial)
	p := model.Plan(config.Partition)
	expect(t, "total and sync", []plan.Seconds{p.Total, p.Sync}, "[0.8810 0.1058]")
	expect(t, "share of the deadline", p.SyncShare, "0.1058")
	expect(t, "A", p.A, "[1 1 1 2 2 2 3]")
	expect(t, "B", p.B, "[1 1 2 2 3 4 5]")
	expect(t, "C", p.C[:3], "[[0 0 1 1 0 0 0] [0 0 1 1 0 0 0] [0 0 0 0 1 0 0]]")
	expect(t, "write lock of 1", p.Services["1"].WriteLock, "0.1545")
	expect(t, "start of 3", p.Services["3"].ReadLock, "0.1581")
	expect(t, "start of 5", p.Services["5"].ReadLock, "0.4159")
	expect(
		t, "the control table", p.Tables[2],
		"{price-control 0 12000 [{7 false 0.7268 0.7286 0} {7 true 0.8786 0.8810 12000}]}",
	)

	p = model.Plan(config.Dataflow)
	expect(t, "dataflow", []plan.Seconds{p.Total, p.Sync}, "[0.7777 0.0025]")
	p = model.Plan(config.None)
	expect(t, "conflicts", p.Conflicts, "[{price-collect 0.1520 0.1545 [1 2]}]")
	expect(t, "in conflict", p.InConflict, "[1 2]")
}

func TestPublishedParallelStructure(t *testing.T) {
	model := published(t, parallel)
	p := model.Plan(config.Partition)
	expect(t, "total and sync", []plan.Seconds{p.Total, p.Sync}, "[0.7301 0.0085]")
	expect(
		t,
		"write locks of 2, 3, 1",
		[]plan.Seconds{
			p.Services["2"].WriteLock,
			p.Services["3"].WriteLock,
			p.Services["1"].WriteLock,
		},
		"[0.1515 0.1545 0.1575]",
	)
	expect(t, "missed", p.MissedDeadline, "false")

	isolated := model.Plan(config.Isolated)
	expect(t, "isolated", []plan.Seconds{isolated.Total, isolated.Sync}, "[0.7246 0.0000]")
	expect(t, "storage", []int64{p.Storage, isolated.Storage}, "[111000 222000]")
	expect(t, "queue", model.Plan(config.Queue).Total, "0.7306")
	expect(t, "queue with 5 before 4", published(t, "1 2 3 5123 4123 645 76").Plan(config.Queue).Total, "0.7321")
	expect(t, "in conflict", model.Plan(config.None).InConflict, "[1 2 3]")

	merged, err := model.Merge([][]string{{"1", "2", "3"}, {"4", "5", "6"}})
	if err != nil {
		t.Fatal(err)
	}
	p = merged.Plan(config.Partition)
	expect(
		t, "merged", []any{p.Total, p.Sync, p.MissedDeadline, p.Partitions},
		"[1.1875 0.0000 true [[1+2+3] [4+5+6] [7]]]",
	)
}

func TestOneServiceAtATimeTakesTheSumOfAll(t *testing.T) {
	model := published(t, parallel)
	model.Parallel = 1
	expect(t, "total", model.Plan(config.Dataflow).Total, "1.1875")
}

func TestRefusedMerges(t *testing.T) {
	for group, want := range map[string]string{
		"1":     "at least two",
		"1,9":   `no service named "9"`,
		"1,2,1": `"1" is named twice`,
		"3,4":   "3 (collect) writes price-collect and 4 (analyze) writes price-analyze",
		"4,6":   "cycle: 4+6 -> 5 -> 4+6",
	} {
		_, err := published(t, "1 2 3 41 54 65").Merge([][]string{strings.Split(group, ",")})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("merge %s: got %v, want %q", group, err, want)
		}
	}
}

func TestRefusedGraphs(t *testing.T) {
	service := func(name string, after ...string) plan.Service {
		return plan.Service{Name: name, Class: config.Collect, After: after}
	}
	for want, services := range map[string][]plan.Service{
		"cycle: b -> c -> d -> b": {service("a", "b"), service("b", "d"), service("c", "b"), service("d", "c")},
		"cycle: a -> a":           {service("a", "a")},
		`no service named "x"`:    {service("a", "x")},
		`not "analyse"`:           {{Name: "a", Class: "analyse"}},
	} {
		if _, err := plan.NewGraph("f", services); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func randomModel(t *rapid.T) plan.Model {
	n := rapid.IntRange(1, 12).Draw(t, "services")
	model := plan.Model{Parallel: rapid.IntRange(1, 12).Draw(t, "parallel")}
	duration := rapid.Map(
		rapid.Int64Range(0, 4), func(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond },
	)
	var services []plan.Service
	for i := range n {
		s := plan.Service{
			Name:   fmt.Sprint(i),
			Class:  rapid.SampledFrom([]config.Class{config.Collect, config.Analyze, config.Control}).Draw(t, "class"),
			Reads:  rapid.SliceOfN(rapid.SampledFrom([]string{"a", "z"}), 0, 2).Draw(t, "reads"),
			Writes: rapid.SampledFrom([]string{"", "a", "z"}).Draw(t, "writes"),
		}
		for p := range i {
			if rapid.IntRange(0, 3).Draw(t, "edge") == 0 {
				s.After = append(s.After, fmt.Sprint(p))
			}
		}
		services = append(services, s)
		model.Costs = append(
			model.Costs,
			plan.Cost{Read: duration.Draw(t, "read"), Exec: duration.Draw(t, "exec"), Write: duration.Draw(t, "write")},
		)
	}
	var err error
	model.Graph, err = plan.NewGraph("f", services)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestEveryPlanKeepsTheRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		model := randomModel(t)
		m := rapid.SampledFrom(config.Mechanisms).Draw(t, "mechanism")
		p := model.Plan(m)
		for i, step := range p.Timeline.Steps {
			if got := time.Duration(step.ExecDone - step.ReadUnlock); step.Name == "" || got != model.Costs[i].Exec {
				t.Fatalf("service %d did not run as estimated: %+v", i, step)
			}
			for _, other := range p.Timeline.Steps {
				related := other.Class == step.Class ||
					slices.ContainsFunc(
						step.After, func(name string) bool { return p.Services[name].Class == other.Class },
					)
				waits := slices.Contains(step.After, other.Name) ||
					(m == config.Partition || m == config.Queue) && other.Partition == step.Partition-1 && related
				if waits && step.ReadLock < other.WriteUnlock {
					t.Fatalf("%s starts before %s has written", step.Name, other.Name)
				}
			}
		}

		var colliding []string
		for _, table := range p.Tables {
			for _, a := range table.Operations {
				for _, b := range table.Operations {
					if a.Service != b.Service && (a.Write || b.Write || m == config.Queue) &&
						max(a.From, b.From) < min(a.To, b.To) {
						colliding = append(colliding, a.Service)
					}
				}
			}
		}
		slices.Sort(colliding)
		if diff := cmp.Diff(
			slices.Compact(colliding), slices.Sorted(slices.Values(p.InConflict)),
		); m != config.Isolated &&
			diff != "" {
			t.Fatalf("services that collide (-) and that the plan lists (+):\n%s", diff)
		}
	})
}
