package readers_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

// examples holds what each file in examples/sources stores from its response
// in testdata, as "ID VALUES".
var examples = map[string]struct {
	collection string
	readings   []string
}{
	"usgs": {"usgs", []string{
		`USGS-01491000/2024-03-01T05:00:00.000Z/00060-a1 ` +
			`{"approval":"Provisional","parameter":"00060","qualifier":null,"unit":"ft^3/s","value":12.5}`,
		`USGS-01491000/2024-03-01T05:00:00.000Z/00065-b2 ` +
			`{"approval":"Provisional","parameter":"00065","qualifier":null,"unit":"ft","value":3.10}`,
		`USGS-01491000/2024-03-01T05:15:00.000Z/00060-a1 ` +
			`{"approval":"Provisional","parameter":"00060","qualifier":["ICE"],"unit":"ft^3/s","value":null}`,
	}},
	"uk-environment-agency": {"ea", []string{
		`E1660/2024-03-01T05:00:00.000Z/flow-stage-i-15_min-m3_s {"value":1.5}`,
		`E1660/2024-03-01T05:00:00.000Z/level-stage-i-15_min-mASD {"value":0.250}`,
	}},
	"canada-hydrometric": {"eccc", []string{
		`09AA001/2024-03-01T05:00:00.000Z {"discharge":7.25,"dischargeGrade":"10","level":2.050,"levelGrade":""}`,
		`09AA002/2024-03-01T05:00:00.000Z {"discharge":null,"dischargeGrade":"","level":0.5,"levelGrade":""}`,
	}},
	"sepa": {"sepa", []string{
		`10048/2024-03-01T05:00:00.000Z/Level {"value":0.700,"unit":"m"}`,
		`10048/2024-03-01T05:15:00.000Z/Level {"value":null,"unit":"m"}`,
	}},
	"octopus-energy": {
		"electricity",
		[]string{
			`meter-1/2024-06-01T05:00:00.000Z {"consumption":0.2,"interval_start":"2024-06-01T06:00:00+0100","interval_end":"2024-06-01T06:30:00+0100"}`,
			`meter-1/2024-06-01T05:30:00.000Z {"consumption":0.120,"interval_start":"2024-06-01T06:30:00+0100","interval_end":"2024-06-01T07:00:00+0100"}`,
		},
	},
	"openaq": {"air", []string{`3917/2024-03-01T05:00:00.000Z {"value":9.5,"parameter":"pm25","unit":"µg/m³"}`}},
	"rivermap": {"rivermap", []string{
		`0a1b-0001/2024-03-01T05:00:00.000Z/cm {"value":40.0,"unit":"cm"}`,
		`0a1b-0001/2024-03-01T05:00:00.000Z/m3s {"value":3.5,"unit":"m3s"}`,
	}},
}

// platform answers every request with an example's response.
func platform(t *testing.T, example string) string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join("testdata", example+".*"))
	if len(files) != 1 {
		t.Fatalf("%s needs one response in testdata", example)
	}
	server := httptest.NewServer(
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, files[0]) }),
	)
	t.Cleanup(server.Close)
	return server.URL
}

func storedReadings(t *testing.T, n *e2e.Node, collection string) (readings []string) {
	t.Helper()
	for line := range strings.Lines(n.Run("export", collection)) {
		var record struct {
			ID   string
			Data struct{ Values json.RawMessage }
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		readings = append(readings, record.ID+" "+string(record.Data.Values))
	}
	return readings
}

func TestExampleSources(t *testing.T) {
	files, _ := filepath.Glob("../../../examples/sources/*.yaml")
	if len(files) != len(examples) {
		t.Fatalf("%d examples, and %d have a test", len(files), len(examples))
	}
	for name, want := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile("../../../examples/sources/" + name + ".yaml")
			if err != nil {
				t.Fatal(err)
			}
			local := regexp.MustCompile(`https://[^/]+`).ReplaceAllString(string(text), platform(t, name))
			n := e2e.NewNode(t, regexp.MustCompile(`rate: .*`).ReplaceAllString(local, "rate: 1000/s"))
			n.Env = []string{
				"OCTOPUS_API_KEY=k1",
				"OCTOPUS_MPAN=1",
				"OCTOPUS_SERIAL=meter-1",
				"OPENAQ_API_KEY=k2",
				"RIVERMAP_API_KEY=k3",
			}
			n.Run("poll", "--once")
			if got := strings.Join(
				storedReadings(t, n, want.collection), "\n",
			); got != strings.Join(
				want.readings, "\n",
			) {
				t.Errorf("stored\n%s", got)
			}
		})
	}
}

func TestInitDraftsAWorkingSourceForEachPlatform(t *testing.T) {
	for name, want := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := e2e.NewNode(t, "")
			n.WriteFile("syncline.yaml", n.Run("init", platform(t, name)+"/latest", "--name", "drafted"))
			n.Run("poll", "--once")
			if got := storedReadings(t, n, "drafted"); len(got) != len(want.readings) {
				t.Errorf("stored %q, want %d readings", got, len(want.readings))
			}
		})
	}
}
