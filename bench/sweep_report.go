package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/testkit/proc"
)

// A cost may outgrow its job by this factor, for caches and deeper trees, and
// by these amounts, which are within the noise of one measurement.
const (
	leeway      = 2
	timeNoise   = 10 * time.Millisecond
	memoryNoise = 8 << 20
)

// growth collects what each operation costs at each size.
type growth struct {
	sizes      []int
	operations []operation
	costs      map[string][]cost
	wrong      []error
}

func (g *growth) add(op operation, spent cost) {
	if g.costs == nil {
		g.costs = map[string][]cost{}
	}
	if g.costs[op.line] == nil {
		g.operations = append(g.operations, op)
	}
	g.costs[op.line] = append(g.costs[op.line], spent)
}

func (g *growth) print() {
	fmt.Printf("  %-60s", "wall ms, CPU ms, and peak MiB (for a route, added) at size")
	for _, size := range g.sizes {
		fmt.Printf(" |%22d", size)
	}
	fmt.Println(" | growth")
	for _, op := range g.operations {
		line, remark, _ := strings.Cut(op.line, " # ")
		if remark != "" {
			remark = " (" + remark + ")"
		}
		fmt.Printf("  %-60s", fmt.Sprintf("%.*s%s", 60-len(remark), line, remark))
		costs := g.costs[op.line]
		for _, c := range costs {
			fmt.Printf(" |%9.1f %8.1f %3.0f", c.wall.Seconds()*1000, c.cpu.Seconds()*1000, mebibytes(c.peak))
		}
		if len(costs) == len(g.sizes) {
			fmt.Print(" | ", op.workload.judge(costs[len(costs)-2], costs[len(costs)-1]))
		}
		fmt.Println()
	}
}

// judge looks at wall time as well, since a database server's work shows only there.
func (j workload) judge(usual, tenfold cost) string {
	var outgrown []string
	check := func(what string, usual, tenfold, noise int64) {
		if float64(tenfold-noise) > float64(usual)*float64(j)*leeway {
			outgrown = append(outgrown, fmt.Sprintf(" %s %.1fx", what, float64(tenfold)/float64(usual)))
		}
	}
	check("wall", int64(usual.wall), int64(tenfold.wall), int64(timeNoise))
	check("CPU", int64(usual.cpu), int64(tenfold.cpu), int64(timeNoise))
	check("memory", max(usual.peak, 1<<20), tenfold.peak, memoryNoise)
	return map[workload]string{flat: "flat: ", linear: "linear: "}[j] + verdict(outgrown == nil) +
		strings.Join(outgrown, ",")
}

// cpuSoFar adds up a running program's threads, to the nanosecond. It needs Linux.
func cpuSoFar(p *proc.Process) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.Cmd.Process.Pid)) // the pattern is sound
	for _, thread := range threads {
		var ran time.Duration
		if figures, err := os.ReadFile(thread); err == nil {
			_, _ = fmt.Sscan(string(figures), &ran) // a thread that has ended counts for nothing
		}
		total += ran
	}
	return total
}

// awaitIdle returns when a program's work died down, or gives up after a while.
func awaitIdle(p *proc.Process) time.Time {
	const look, longest = 100 * time.Millisecond, 20 * time.Second
	for began := time.Now(); ; {
		at, before := time.Now(), cpuSoFar(p)
		time.Sleep(look)
		if cpuSoFar(p)-before < look/50 || at.Sub(began) > longest {
			return at
		}
	}
}
