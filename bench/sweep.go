package main

import (
	"errors"
	"fmt"
)

// The usual sizes of a sweep. Each also runs with one item, and with ten times as many.
const (
	usualRecords = 20_000
	usualDevices = 1000
)

// A workload is how an operation's work grows when the size does tenfold.
type workload float64

const (
	flat   workload = 1
	linear workload = 10
)

// An operation is a command line or a request ("GET /PATH [+HEADER:VALUE] [BODY]"), whose
// output must hold a text so many times. What follows " # " in the line is a remark.
type operation struct {
	workload workload
	line     string
	text     string
	times    int
}

// some stands for any number of times but none.
const some = -1

// A sweep takes operations through one size. Once a step of preparation fails, it does nothing more.
type sweep struct {
	*trial
	size  int
	costs *growth
	// store is the line of configuration that puts a node on the store under test.
	store func() (string, error)
	err   error
}

func registerSweep(name string, usual int, run func(*sweep)) {
	register(
		"sweep-"+name, func(t *trial) error { return t.sweep(usual, func() (string, error) { return "", nil }, run) },
	)
}

func registerSweepOnBothStores(name string, usual int, run func(*sweep)) {
	registerSweep(name, usual, run)
	register("sweep-"+name+"-postgres", func(t *trial) error {
		if database, err := t.newSchema(); database == "" {
			return err
		}
		return t.sweep(usual, func() (string, error) {
			database, err := t.newSchema()
			return fmt.Sprintf("store: %q\n", database), err
		}, run)
	})
}

func (t *trial) sweep(usual int, store func() (string, error), run func(*sweep)) error {
	costs := &growth{sizes: []int{1, t.scaled(usual), 10 * t.scaled(usual)}}
	defer costs.print()
	for i, size := range costs.sizes {
		s := &sweep{
			trial: &trial{binary: t.binary, dir: fmt.Sprint(t.dir, "-", i)},
			size:  size,
			costs: costs,
			store: store,
		}
		if err := s.run(func(*trial) error { run(s); return s.err }); err != nil {
			costs.wrong = append(costs.wrong, fmt.Errorf("at size %d: %w", size, err))
		}
		if costs.wrong != nil {
			break
		}
	}
	return errors.Join(costs.wrong...)
}

func (s *sweep) step(do func() error) {
	if s.err == nil {
		s.err = do()
	}
}
