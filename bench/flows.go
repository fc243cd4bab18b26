package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
)

func init() {
	register("flow-steps", benchFlowSteps)
	register("flow-records", benchFlowRecords)
	register("flow-plan", benchFlowPlan)
}

// layered describes services in layers of ten, each after three of the layer before.
func layered(services int, describe func(name, after string) string) string {
	var text strings.Builder
	var previous, current []string
	for i := range services {
		if i%10 == 0 {
			previous, current = current, nil
		}
		current = append(current, fmt.Sprintf("s%d", i))
		var after []string
		if previous != nil {
			after = []string{previous[i%10], previous[(i+1)%10], previous[(i+5)%10]}
		}
		text.WriteString(describe(current[len(current)-1], strings.Join(after, ", ")))
	}
	return text.String()
}

func layeredFlow(services int, keys string) string {
	return "flows:\n  f:\n    services:\n" + layered(services, func(name, after string) string {
		return fmt.Sprintf("      %s: {class: analyze, after: [%s], %s}\n", name, after, keys)
	})
}

// benchFlowSteps gives both sides a real program to start, since go-task's
// shell would otherwise run "true" without starting one.
func benchFlowSteps(t *trial) error {
	const rounds = 9
	services := t.scaled(200)
	empty, err := exec.LookPath("true")
	if err != nil {
		return err
	}
	dir, err := t.newDir(layeredFlow(services, "run: ["+empty+"]"))
	if err != nil {
		return err
	}
	var all []string
	tasks := layered(services, func(name, after string) string {
		all = append(all, name)
		return fmt.Sprintf("  %s: {deps: [%s], cmds: [%s]}\n", name, after, empty)
	})
	tasks = fmt.Sprintf(
		"version: '3'\nrun: once\ntasks:\n%s  default: {deps: [%s]}\n", tasks,
		strings.Join(all[max(services-10, 0):], ", "),
	)
	if err := os.WriteFile(filepath.Join(dir, "Taskfile.yml"), []byte(tasks), 0o600); err != nil {
		return err
	}

	task, found := findPeer("task")
	var ours, theirs []cost
	for range rounds {
		spent, err := measure(t.syncline(dir, "flow", "run", "f"))
		ours = append(ours, spent)
		if err != nil {
			return err
		}
		if found {
			var log strings.Builder
			cmd := exec.Command(task, "--dir", dir)
			cmd.Stderr = &log
			spent, err := measure(cmd)
			if ran := strings.Count(log.String(), empty); err != nil || ran != services {
				return errors.Join(err, fmt.Errorf("go-task ran %d of %d tasks: %.500s", ran, services, &log))
			}
			theirs = append(theirs, spent)
		}
	}
	if shown, err := t.output(dir, "flow", "show", "f", "--json"); strings.Count(shown, `"succeeded"`) != services+1 {
		return errors.Join(err, errors.New("not every service succeeded"))
	}
	note(fmt.Sprintf("%d empty services, each committed durably", services), "%v", medianCost(ours))
	if found {
		note("go-task", "%v", medianCost(theirs))
		atMost("time against go-task", float64(medianCost(ours).wall)/float64(medianCost(theirs).wall), 0.5, "x")
	}
	return nil
}

func medianCost(costs []cost) cost {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	return costs[len(costs)/2]
}

func benchFlowRecords(t *trial) error {
	var peaks []int64
	for _, records := range []int{t.scaled(100_000), t.scaled(1_000_000)} {
		dir, err := t.newDir(`flows:
  f:
    services:
      copy: {class: collect, reads: [in], run: [cat]}
      count: {class: analyze, after: [copy], run: [awk, 'END { print "{\"id\":\"lines\",\"data\":{\"n\":" NR "}}" }']}
`)
		if err == nil {
			err = importReadings(t, dir, records)
		}
		if err != nil {
			return err
		}
		spent, err := measure(t.syncline(dir, "flow", "run", "f"))
		if err != nil {
			return err
		}
		if counted, err := t.output(
			dir, "get", "f-analyze", "count/lines",
		); counted != fmt.Sprintf(
			`{"n":%d}`, records,
		) {
			return errors.Join(err, fmt.Errorf("counted %s of %d records", counted, records))
		}
		note(fmt.Sprintf("%d records through two services", records), "%v, %.0f records/s", spent, spent.rate(records))
		peaks = append(peaks, spent.peak)
	}
	atMost("memory for ten times the records", float64(peaks[1])/float64(peaks[0]), 1.5, "x")
	return nil
}

func importReadings(t *trial, dir string, records int) error {
	file, err := os.Create(filepath.Join(dir, "in.ndjson"))
	if err != nil {
		return err
	}
	lines, start := bufio.NewWriter(file), time.Now()
	for i := range records {
		row := sim.Row{Device: fmt.Sprintf("dam-%d", i/10_000), Time: start.Add(time.Duration(i) * time.Second)}
		fmt.Fprintf(lines, `{"id":"%s/%09d","data":%s}`+"\n", row.Device, i, row.AppendJSON(nil))
	}
	if err := errors.Join(lines.Flush(), file.Close()); err != nil {
		return err
	}
	_, err = t.output(dir, "import", "in", file.Name())
	return err
}

func benchFlowPlan(t *trial) error {
	layers := t.scaled(1000)
	dir, err := t.newDir(layeredFlow(10*layers, "run: [work], estimate: {read: 0, exec: 1s, write: 1MB}"))
	if err != nil {
		return err
	}
	var printed bytes.Buffer
	cmd := t.syncline(dir, "flow", "plan", "f", "--mechanism", "partition", "--json")
	cmd.Stdout = &printed
	spent, err := measure(cmd)
	if err != nil {
		return err
	}
	// A layer executes for a second, and then makes ten writes of 0.1 s in turn.
	var plan struct{ Total float64 }
	if err := json.Unmarshal(printed.Bytes(), &plan); err != nil || plan.Total != float64(2*layers) {
		return errors.Join(err, fmt.Errorf("the plan takes %g s, not %d", plan.Total, 2*layers))
	}
	note(fmt.Sprintf("plan of %d services", 10*layers), "%v", spent)
	atMost("time, with reading the file and printing", spent.wall.Seconds(), t.scale, " s")
	return nil
}
