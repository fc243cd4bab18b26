package main

import (
	"fmt"
	"net/http"

	"github.com/syncline/syncline/internal/job"
)

func init() { registerSweep("aside", usualRecords/10, sweepAside) }

// sweepAside has a source that can store no row, and a sink that can deliver only half.
func sweepAside(s *sweep) {
	files, kept := s.newNode(""), min(s.size, job.MaxAside)
	files.write("rows", s.size, func(i int) string { return fmt.Sprintf(`{"station":"dam-%d","ts":"soon"}`, i) })
	n := s.newNode(fmt.Sprintf(`
sources: {river: {url: %s/rows, format: ndjson, device: .station, time: .ts, policy: fixed, interval: 1d}}
sinks: {table: {collection: notes, sql: {url: "sqlite:sink.db", columns: {level: {type: float}}}}}
`, s.listen(http.FileServer(http.Dir(files.dir)))))
	// A sink that is refused every record stops instead.
	n.fill(
		"notes", 2*s.size, func(i int) string { return numbered([]string{`{"level":1}`, `{"level":"high"}`}[i%2])(i) },
	)
	n.attempt("poll --once")
	n.attempt("sink deliver")
	n.time([]operation{
		{linear, "aside river", `"cause"`, kept},
		{linear, "sink aside table", "high", s.size},
	})
	n.serve(linear)
	n.timeViews([]view{{flat, "#/aside", "high"}})
	n.time([]operation{
		{flat, "GET /-/sources/river/aside?limit=10", `"cause"`, min(s.size, 10)},
		{linear, "POST /-/sources/river/aside/retry", "200 OK", 1},
		{linear, "DELETE /-/sources/river/aside", fmt.Sprint(":", kept), 1},
		{flat, "GET /-/sinks/table/aside?limit=10", `"id"`, min(s.size, 10)},
		{linear, "POST /-/sinks/table/retry", fmt.Sprint(":", s.size), 1},
		{linear, "POST /-/sinks/table/dismiss?all=true", "200 OK", 1},
		{linear, "POST /-/sinks/table/replay", "202 Accepted", 1},
	})
}
