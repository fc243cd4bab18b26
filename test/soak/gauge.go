//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/testkit/proc"
)

const (
	sampleEvery = time.Second
	printEvery  = 20 // samples
	// longLife is how many samples of one process it takes to judge its growth.
	longLife = 120
)

// A sample holds a value for each of the measures.
type sample [len(measures)]float64

// A measure is flat if its median over the last third of a process's life is
// at most a quarter, plus the slack, above that over the middle third. The first
// third is left for caches to fill.
var measures = [...]struct {
	name  string
	slack float64
	// ceiling is never to be passed, however slowly.
	ceiling float64
}{
	{"memory in MiB", 4, 256},
	{"descriptors", 2, 256},
	// A WAL fills up to 16 MiB before its first checkpoint.
	{"largest WAL in MiB", 16, 64},
}

// A life is the samples of one process.
type life struct {
	node    *node
	process *proc.Process
	samples []sample
}

// gauge samples the nodes until ctx ends, and returns the life of each process.
func (l *line) gauge(ctx context.Context) (lives []*life) {
	fmt.Printf("%6s", "")
	for _, n := range l.nodes {
		fmt.Printf(" | %-22s", n.name)
	}
	fmt.Printf("\n%6s", "time")
	for range l.nodes {
		fmt.Printf(" | %5s %5s %4s %5s", "age", "MiB", "fds", "WAL")
	}
	fmt.Println()
	current := map[*node]*life{}
	for tick, start := 1, time.Now(); ctx.Err() == nil; tick++ {
		_ = job.Sleep(ctx, sampleEvery)
		report := fmt.Sprintf("%5.0fs", time.Since(start).Seconds())
		for _, n := range l.nodes {
			if process, s := n.sample(); process != nil {
				if current[n] == nil || current[n].process != process {
					current[n] = &life{node: n, process: process}
					lives = append(lives, current[n])
				}
				current[n].samples = append(current[n].samples, s)
				report += fmt.Sprintf(" | %4ds %5.1f %4.0f %5.1f", len(current[n].samples), s[0], s[1], s[2])
			} else {
				report += fmt.Sprintf(" | %22s", "down or frozen")
			}
		}
		if tick%printEvery == 0 {
			fmt.Println(report)
		}
	}
	return lives
}

// sample returns no process while the node is down or frozen.
func (n *node) sample() (*proc.Process, sample) {
	if !n.mu.TryLock() {
		return nil, sample{}
	}
	defer n.mu.Unlock()
	if n.process == nil {
		return nil, sample{}
	}
	memory, memoryErr := n.process.Memory()
	descriptors, descriptorsErr := os.ReadDir(fmt.Sprintf("/proc/%d/fd", n.process.Cmd.Process.Pid))
	if memoryErr != nil || descriptorsErr != nil {
		return nil, sample{} // it has exited, which ends the soak
	}
	var wal int64
	paths, _ := filepath.Glob(n.path("data/*-wal")) // the pattern is valid
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			wal = max(wal, info.Size())
		}
	}
	return n.process, sample{float64(memory) / (1 << 20), float64(len(descriptors)), float64(wal) / (1 << 20)}
}

// judge reports on the growth of each process that lived long, and fails on any.
func judge(lives []*life) error {
	var errs []error
	judged := 0
	for _, l := range lives {
		for i, m := range measures {
			var values []float64
			for _, s := range l.samples {
				values = append(values, s[i])
			}
			peak, third := slices.Max(values), len(values)/3
			if peak > m.ceiling {
				errs = append(errs, fmt.Errorf("%s: %s reached %.1f", l.node.name, m.name, peak))
			}
			if len(values) < longLife {
				continue
			}
			middle, last := median(values[third:2*third]), median(values[2*third:])
			course := fmt.Sprintf(
				"%s over %d samples: %s went from %.1f to %.1f", l.node.name, len(values), m.name, middle, last,
			)
			fmt.Printf("%s, peak %.1f\n", course, peak)
			judged++
			if last > 1.25*middle+m.slack {
				errs = append(errs, errors.New(course+", which is growth"))
			}
		}
	}
	if judged == 0 {
		fmt.Println("No process lived long enough for its growth to be judged.")
	}
	return errors.Join(errs...)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
