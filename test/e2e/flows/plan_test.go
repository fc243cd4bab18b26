package flows_test

import (
	_ "embed"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

//go:embed testdata/published.yaml
var published string

func TestThePublishedFigures(t *testing.T) {
	n := e2e.NewNode(t, published)
	for args, want := range map[string]string{
		"serial --mechanism partition":   "0.881 0.1058 false",
		"serial":                         "0.7777 0.0025 false",
		"parallel --mechanism partition": "0.7301 0.0085 false",
		"parallel --mechanism isolated":  "0.7246 0 false",
		"parallel --mechanism partition --merge load,price-curve,tariff --merge forecast,elasticity,response": "1.1875 0 true",
	} {
		var plan report
		n.JSON(&plan, strings.Fields("flow plan "+args)...)
		if got := fmt.Sprint(plan.Total, plan.Sync, plan.MissedDeadline); got != want {
			t.Errorf("%s: total, sync and missed are %s, want %s", args, got, want)
		}
	}
	contains(t, n.Run("flow", "plan", "serial", "--mechanism", "partition"),
		"B partition 1 1 2 2 3 4 5",
		"C tariff 0 0 0 0 1 0 0",
		"load collect 1 0.0000 0.0020 0.1520 0.1545 0.1581 0.0025",
		"elasticity | .......R=========W |",
		"serial-control control write 0.8786 0.8810 12 kB",
		"sync 0.1058 s (10.58% of the deadline), I/O 0.0375 s (3.75%)")
	contains(t, n.Run("flow", "plan", "parallel", "--compare"),
		"queue 0.7306 s", "isolated 0.7246 s 0.0000 s 222 kB 0", "none 0.7246 s 0.0000 s 111 kB 3")
	contains(t, n.Run("flow", "plan", "serial", "--mechanism", "none"),
		"2 services in conflict", "serial-collect, 0.1520 to 0.1545: load, price-curve")
}

func TestPlansAndRunsAreDrawn(t *testing.T) {
	n := e2e.NewNode(t, published)
	for _, command := range []string{"plan", "run", "show"} {
		n.Run("flow", command, "serial", "--svg", command+".svg")
		var drawing struct {
			Bars []string `xml:"rect>title"`
			Text []string `xml:"text"`
		}
		if err := xml.Unmarshal([]byte(read(n, command+".svg")), &drawing); err != nil {
			t.Fatal(err)
		}
		contains(t, fmt.Sprint(drawing), "control: write lock from", "load: read lock from", "Cumulative bytes written")
	}
}

func TestMistakesOnTheCommandLine(t *testing.T) {
	n := e2e.NewNode(t, published)
	n.Fail("the configuration has: serial, parallel", "flow", "run", "other")
	n.Fail("can only be planned", "flow", "run", "serial", "--mechanism", "none")
	n.Fail("unknown mechanism", "flow", "plan", "serial", "--mechanism", "fast")
	n.Fail("has not run yet", "flow", "show", "serial")
	n.WriteFile("syncline.yaml", strings.Replace(published, "load: {", "load: {after: [forecast], ", 1))
	n.Fail(
		"syncline.yaml:7: flows.serial.services.load.after: services wait for each other in a cycle: load -> forecast -> load",
		"check",
	)
}
