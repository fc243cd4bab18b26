package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/outbound"
)

func init() {
	registerSweep("formats", usualRecords/2, sweepFormats)
	registerSweepOnBothStores("devices", usualDevices, sweepDevices)
}

// listen serves a mock until the size is done, and returns its URL.
func (s *sweep) listen(handler http.Handler) string {
	server := httptest.NewServer(handler)
	s.cleanups = append(s.cleanups, func() error { server.Close(); return nil })
	return server.URL
}

// sweepFormats reads the same rows, all in one response, in each way.
func sweepFormats(s *sweep) {
	const (
		asJSON = `{"station":%q,"ts":%q,"level":%d.25,"flow":812.5,"battery":12.41,"unit":"m","quality":"good"}`
		asCSV  = `%s,%s,%d.25,812.5,12.41,m,good`
		asXML  = `<row station=%q><ts>%s</ts><level>%d.25</level><flow>812.5</flow><battery>12.41</battery><unit>m</unit><quality>good</quality></row>`
		paths  = "device: .station, time: .ts"
	)
	files := s.newNode("")
	for _, f := range []struct{ name, start, row, between, end string }{
		{"json", `{"data":[`, asJSON, ",", "]}"},
		{"ndjson", "", asJSON, "", ""},
		{"csv", "station,ts,level,flow,battery,unit,quality\n", asCSV, "", ""},
		{"xml", "<data>", asXML, "", "</data>"},
	} {
		files.write(f.name, s.size, func(i int) string {
			row, before, after := sampleRow(i), f.between, ""
			if i == 0 {
				before = f.start
			}
			if i == s.size-1 {
				after = f.end
			}
			return before + fmt.Sprintf(f.row, row.Device, row.Time.Format(time.RFC3339), i%977) + after
		})
	}
	url := s.listen(http.FileServer(http.Dir(files.dir)))
	for _, source := range []struct{ remark, format, keys string }{
		{"JSON, plain paths", "json", `records: ".data[]", ` + paths},
		{"JSON, select", "json", `records: ".data[] | select(.level > 0)", ` + paths},
		{"JSON, jq for the values", "json", `records: ".data[]", values: "{cm: (.level * 100), flow}", ` + paths},
		{"JSON, jq throughout", "json", `records: ".data | map(. + {site: 1})[]", device: ".station | ascii_upcase", time: ".ts | fromdate"`},
		{"NDJSON", "ndjson", paths},
		{"CSV", "csv", paths},
		{"XML", "xml", `records: ".data.row[]", ` + paths},
	} {
		n := s.newNode(
			fmt.Sprintf(
				"sources: {river: {url: %s/%s, format: %[2]s, max_response: 1GiB, %s}}", url, source.format,
				source.keys,
			),
		)
		n.time([]operation{{linear, "poll --once # " + source.remark, said(s.size, "reading"), 1}})
	}
	files.time([]operation{
		{linear, "import a csv --device station --time ts", said(s.size, "created"), 1},
		{linear, "import b ndjson --device station --time ts", said(s.size, "created"), 1},
		{linear, "import c ndjson --id .station+.ts", said(s.size, "created"), 1},
	})
	s.step(func() error {
		if response, err := os.Stat(
			filepath.Join(files.dir, "json"),
		); err != nil ||
			response.Size() > outbound.DefaultMaxResponse {
			return err // init refuses a larger one
		}
		spent, err := files.command([]string{"init", url + "/json"}, &textCounter{})
		s.costs.add(operation{workload: linear, line: "init URL"}, spent)
		return err
	})
}

// sweepDevices has hourly devices with three readings each, so a serving node is all but idle.
func sweepDevices(s *sweep) {
	start := time.Now().Add(-3 * time.Hour).Truncate(time.Second)
	url := s.listen(
		sim.New(
			sim.Config{
				Devices: sim.Names("dam-", s.size),
				Period:  time.Hour,
				Start:   start,
				End:     start.Add(3*time.Hour - time.Second),
			},
		),
	)
	n := s.newNode(fmt.Sprintf(`
sources:
  river:
    url: %s/devices/{device}/readings?start={from}&end={to}
    devices: {url: "%[1]s/devices", records: ".data[]"}
    records: .data[]
    time: .ts
    since: 4h
    period: 1h
    policy: fixed
    interval: 1d
    concurrency: 32
`, url))
	const source = "/-/sources/river/"
	n.time([]operation{
		{linear, "poll --once", said(3*s.size, "reading"), 1},
		{linear, "poll --once # nothing new", said(0, "reading"), 1},
		{linear, "poll --dry-run", "dam-1", some},
		{linear, "status --json", fmt.Sprintf(`"devices": %d,`, s.size), 1},
		{linear, "devices river", "dam-", s.size},
		{linear, "devices river --json", "dam-", s.size},
		{linear, "export river --device dam-1", "\n", 3},
		{flat, "aside river", "dam-", 0},
		{linear, "priority set river dam-1 low", "\n", 0},
		{flat, "priority list", "dam-1", 1},
		{flat, "priority clear river", "\n", 0},
		{linear, "poll-now river dam-1", "\n", 0},
		{linear, "refetch river dam-1 --from 2h", "\n", 0},
	})
	n.serve(linear)
	n.time([]operation{
		{linear, "GET /-/status", fmt.Sprintf(`"devices":%d,`, s.size), 1},
		{linear, "GET /-/metrics", "syncline_source_devices{", 5},
		{linear, "GET " + source + "devices?limit=100", `"device":`, min(s.size, 100)},
		{linear, "GET " + source + "devices?search=dam-1&limit=1", `"device":`, 1},
		{flat, "GET " + source + "devices?device=dam-1", `"device":`, 1},
		{flat, "GET " + source + "stored-devices?limit=100", "dam-", min(s.size, 100)},
		{flat, "GET " + source + "series?device=dam-1", "level", some},
		{flat, "GET " + source + "aside", "[]", 1},
		{linear, "POST " + source + `priorities {"devices":"dam-1","priority":"low"}`, "204 No Content", 1},
		{flat, "GET " + source + "priorities", "dam-1", 1},
		{linear, "DELETE " + source + "priorities?devices=dam-1", "204 No Content", 1},
		{linear, "POST " + source + `poll {"devices":["dam-1"]}`, "202 Accepted", 1},
		{linear, "POST " + source + `refetch {"devices":["dam-1"],"from":"2026-01-01T00:00:00Z"}`, "202 Accepted", 1},
	})
	n.timeViews(
		[]view{
			{linear, "#/", "river"},
			{linear, "#/devices", "dam-1"},
			{linear, "#/device?source=river&name=dam-1", "3 readings"},
		},
	)
}
