//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	_ "github.com/syncline/syncline/internal/cli" // so that a change to the product voids cached results
	"github.com/syncline/syncline/internal/testkit/servers"
)

func TestMain(m *testing.M) {
	if isolated() {
		main()
		return
	}
	m.Run()
}

func TestShortSoak(t *testing.T) {
	server := servers.URL(t, "SYNCLINE_TEST_POSTGRES")
	cmd := isolate(t.Context(), "-faults=60", "-postgres", server)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		servers.Skip(t, "the soak needs root or user namespaces: %v", err)
	} else if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, k := range kinds {
		if strings.Contains(string(output), k.name+": 0") {
			t.Errorf("no fault was of the kind %q:\n%s", k.name, output)
		}
	}
}

func TestEveryPlantFitsTheCode(t *testing.T) {
	sources, err := readSources()
	if err != nil {
		t.Fatal(err)
	}
	for name, bug := range plants {
		if err := bug.apply(sources); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEachKindOfDifferenceIsNamed(t *testing.T) {
	want := table{"a": {MM: 1}, "b": {MM: 2}}
	a, b := row{"a", want["a"]}, row{"b", want["b"]}
	for problem, rows := range map[string][]row{
		"<nil>":             {b, a},
		"1 lost, such as b": {a},
		"1 doubled or never published, such as a": {a, a, b},
		"1 doubled or never published, such as c": {a, b, {ID: "c"}},
		"1 wrong, such as b":                      {a, {"b", a.Data}},
	} {
		if got := fmt.Sprint(want.differs(rows, nil)); !strings.HasPrefix(got, problem) {
			t.Errorf("got %q, want %q", got, problem)
		}
	}
}

func TestGrowthFailsAndWarmingUpDoesNot(t *testing.T) {
	steady := sample{40, 60, 16}
	for i, m := range measures {
		warming, growing := slices.Repeat([]sample{steady}, longLife), slices.Repeat([]sample{steady}, longLife)
		for at := range longLife {
			share := float64(at) / longLife
			warming[at][i] *= min(1, 4*share)
			growing[at][i] = m.ceiling * share * share
		}
		if err := judge([]*life{{node: &node{}, samples: warming}}); err != nil {
			t.Error(err)
		}
		if judge([]*life{{node: &node{}, samples: growing}}) == nil {
			t.Errorf("growth of %s passes", m.name)
		}
	}
}
