//go:build unix

package flows_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

func TestTheDemoNeedsNothingElseAndLeavesNothing(t *testing.T) {
	n := e2e.NewNode(t, "")
	n.Env = []string{"PATH=", "TMPDIR=" + n.Dir}
	demo := n.Start("demo", "--listen", "127.0.0.1:0")
	for _, line := range []string{`edge +polled .*meter-\d drew`, `edge +synced down +tou/standard`, `hub +synced up +edge/peak +shed`} {
		if _, err := demo.Await(line); err != nil {
			t.Fatal(err)
		}
	}
	if err := demo.Stop(); err != nil {
		t.Error(err)
	}
	if left, err := os.ReadDir(n.Dir); err != nil || len(left) > 0 {
		t.Error(left, err)
	}
}

// The figures can be had by hand. Two meters' profiles add up to 97.4 kW over
// the peak hours. The peak price is up 2/3 and the valley's down 1/2, so the
// peak's load changes by -(0.25/0.9)(2/3) - 0.2(0.075/1.075)(1/2) = -19.2%.
func TestTheExampleAsItsReadmeRunsIt(t *testing.T) {
	example, err := filepath.Abs("../../../examples/load-response")
	if err != nil {
		t.Fatal(err)
	}
	n := e2e.NewNode(t, "")
	n.Env = []string{"SYNCLINE_CONFIG=" + filepath.Join(example, "syncline.yaml")}
	n.Run("flow", "run", "load-response")
	for _, collection := range []string{"readings", "tariffs"} {
		n.Run("import", collection, filepath.Join(example, collection+".ndjson"))
	}
	n.Run("flow", "run", "load-response", "--mechanism", "partition")
	contains(t, n.Run("export", "control"),
		`{"action":"shed","forecastKW":97.4,"hours":[8,9,10,17,18,19,20,21],"limitKW":78.7}`,
		`{"action":"restore","forecastKW":54,"hours":[23,0,1,2,3,4,5,6],"limitKW":57.9}`)
}
