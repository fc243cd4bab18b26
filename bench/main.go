// Command bench runs Syncline beside its peers on the same generated work,
// checks each side's result, and prints the ratios. Name benchmarks, or patterns
// such as 'sweep-*', to run only those:
//
//	go run ./bench [-scale N] [NAME...]
//
// Peers are looked for in bench/.peers/bin, where bench/install-peers puts
// them, and on PATH. One that is not found is reported as absent.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/testkit/proc"
)

// A benchmark returns an error if either side gave a wrong result.
type benchmark struct {
	name string
	run  func(*trial) error
}

var benchmarks []benchmark

// register adds a benchmark; each file calls it from init.
func register(name string, run func(*trial) error) {
	benchmarks = append(benchmarks, benchmark{name, run})
}

func main() {
	scale := flag.Float64("scale", 1, "multiply the size of the work")
	flag.Parse()
	if err := run(*scale, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(scale float64, wanted []string) error {
	var names []string
	for _, b := range benchmarks {
		names = append(names, b.name)
	}
	for _, name := range wanted {
		if !slices.ContainsFunc(names, func(known string) bool { return matches(name, known) }) {
			return fmt.Errorf("no benchmark %q; there are %s", name, strings.Join(names, ", "))
		}
	}
	root, err := os.MkdirTemp("", "syncline-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	binary := filepath.Join(root, "syncline")
	if err := proc.Build(binary); err != nil {
		return err
	}
	var errs []error
	for _, b := range benchmarks {
		if len(wanted) > 0 &&
			!slices.ContainsFunc(wanted, func(pattern string) bool { return matches(pattern, b.name) }) {
			continue
		}
		fmt.Printf("\n== %s\n", b.name)
		t := &trial{binary: binary, dir: filepath.Join(root, b.name), scale: scale}
		if err := t.run(b.run); err != nil {
			fmt.Println("FAILED:", err)
			errs = append(errs, fmt.Errorf("%s failed", b.name))
		}
	}
	return errors.Join(errs...)
}

func matches(pattern, name string) bool {
	matched, _ := filepath.Match(pattern, name) // a malformed pattern names no benchmark
	return matched
}
