package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/node"
)

func init() {
	register("backfill", backfill)
	register("devices", manyDevices)
}

const perResponse = 1000

// backfill gives both sides the same prepared responses, one for each device,
// so that the platform takes little of the machine.
func backfill(t *trial) error {
	names := sim.Names("dam-", t.scaled(500))
	readings := len(names) * perResponse
	server := httptest.NewServer(preparedResponses(names))
	defer server.Close()

	ours, err := t.pollOnce(fmt.Sprintf(`
    url: %s/{device}?start={from}&end={to}
    devices: [%s]
    time: .ts
    since: 20h
    limit: 5000`, server.URL, strings.Join(names, ", ")), readings)
	if err != nil {
		return err
	}
	note("Syncline, durable", "%.0f readings/s; %s", ours.rate(readings), ours)
	benthos, found := findPeer("benthos")
	if !found {
		return nil
	}
	theirs, err := t.benthosBackfill(benthos, server.URL, len(names))
	if err != nil {
		return err
	}
	note("Benthos, to a file, not durable", "%.0f readings/s; %s", theirs.rate(readings), theirs)
	atLeast("readings/s against Benthos", ours.rate(readings)/theirs.rate(readings), 2, "x")
	note("readings a CPU second against Benthos", "%.2fx", theirs.cpu.Seconds()/ours.cpu.Seconds())
	return nil
}

func preparedResponses(names []string) http.Handler {
	platform := sim.New(
		sim.Config{Devices: names, Period: time.Minute, Start: time.Now().Add(-(perResponse + 5) * time.Minute)},
	)
	bodies := make(map[string][]byte, len(names))
	for _, name := range names {
		body := []byte("[")
		for _, row := range platform.Rows(name, time.Time{}, time.Time{})[:perResponse] {
			body = append(row.AppendJSON(body), ',')
		}
		body[len(body)-1] = ']'
		bodies["/"+name] = body
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(bodies[r.URL.Path])))
		_, _ = w.Write(bodies[r.URL.Path]) // a short response shows in the count
	})
}

// pollOnce catches up one source with the given keys, and checks what it has stored.
func (t *trial) pollOnce(keys string, readings int) (cost, error) {
	dir, err := t.newDir("sources:\n  river:" + keys)
	if err != nil {
		return cost{}, err
	}
	spent, err := measure(t.syncline(dir, "poll", "--once"))
	if err != nil {
		return spent, err
	}
	report, err := t.output(dir, "status", "--json")
	if err != nil {
		return spent, err
	}
	var status node.Status
	if err := json.Unmarshal([]byte(report), &status); err != nil {
		return spent, err
	}
	if !slices.ContainsFunc(
		status.Collections,
		func(c node.CollectionStatus) bool { return c.Name == "river" && c.Records == int64(readings) },
	) {
		return spent, fmt.Errorf("stored %v of %d readings", status.Collections, readings)
	}
	return spent, os.RemoveAll(dir)
}

func (t *trial) benthosBackfill(benthos, url string, devices int) (cost, error) {
	output, config := filepath.Join(t.dir, "readings.ndjson"), filepath.Join(t.dir, "benthos.yaml")
	err := os.WriteFile(config, fmt.Appendf(nil, `
http: {enabled: false}
input:
  read_until:
    check: counter() >= %d
    input:
      http_client: {url: '%s/dam-${! counter() }'}
pipeline:
  processors:
    - unarchive: {format: json_array}
output:
  file: {path: %q, codec: lines}
`, devices, url, output), 0o600)
	if err != nil {
		return cost{}, err
	}
	spent, err := measure(exec.Command(benthos, "run", config))
	if err != nil {
		return spent, err
	}
	written, err := os.ReadFile(output)
	if lines := bytes.Count(written, []byte("\n")); err == nil && lines != devices*perResponse {
		err = fmt.Errorf("the peer wrote %d of %d readings", lines, devices*perResponse)
	}
	return spent, err
}

// manyDevices backfills hourly devices in windows, first a little and then much.
func manyDevices(t *trial) error {
	names := sim.Names("dam-", t.scaled(10_000))
	var peaks []int64
	for _, hours := range []int{30, 160} {
		start := time.Now().Add(-time.Duration(hours) * time.Hour).Truncate(time.Second)
		end := start.Add(time.Duration(hours)*time.Hour - time.Second)
		server := httptest.NewServer(sim.New(sim.Config{Devices: names, Period: time.Hour, Start: start, End: end}))
		spent, err := t.pollOnce(fmt.Sprintf(`
    url: %s/devices/{device}/readings?start={from}&end={to}
    devices: {url: "%[1]s/devices", records: ".data[]"}
    records: .data[]
    error: .code != 0
    time: .ts`, server.URL), len(names)*hours)
		server.Close()
		if err != nil {
			return err
		}
		note(
			fmt.Sprintf("%d devices, %d readings", len(names), len(names)*hours), "%.0f readings/s; %s",
			spent.rate(len(names)*hours), spent,
		)
		peaks = append(peaks, spent.peak)
	}
	atMost("peak memory", mebibytes(max(peaks[0], peaks[1])), 60, " MiB")
	note("peak memory with 5.3 times the readings", "%.2fx", float64(peaks[1])/float64(peaks[0]))
	return nil
}
