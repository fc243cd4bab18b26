//go:build linux

// Soak runs real processes along the whole line under a storm of faults, and
// checks that the sinks end up equal to what the platforms published. See
// docs/testing.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/syncline/syncline/internal/testkit/proc"
)

type options struct {
	seed           uint64
	faults, round  int
	pace, patience time.Duration
	postgres       string
	plant          string
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "chooses the faults and the readings")
	flag.IntVar(&o.faults, "faults", 1000, "how many faults to inject")
	flag.IntVar(&o.round, "round", 125, "how many faults come between two checks")
	flag.DurationVar(&o.pace, "pace", 250*time.Millisecond, "the mean time between two faults")
	flag.DurationVar(&o.patience, "patience", 2*proc.Patience, "how long the line may take to catch up after a round")
	flag.StringVar(
		&o.postgres, "postgres", "", "the `URL` of a server to make schemas on (default $SYNCLINE_TEST_POSTGRES)",
	)
	flag.StringVar(&o.plant, "plant", "", "build with this `bug`, which the soak should find: "+plantNames())
	flag.Parse()
	o.postgres = cmp.Or(o.postgres, os.Getenv("SYNCLINE_TEST_POSTGRES"))

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := o.check()
	switch {
	case err != nil:
	case isolated():
		err = soak(ctx, o)
	default:
		cmd := isolate(ctx, os.Args[1:]...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err = cmd.Run(); err != nil && cmd.ProcessState != nil {
			os.Exit(1) // it has said why
		} else if err != nil {
			err = fmt.Errorf("the soak needs root or user namespaces, to mount its disks: %w", err)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func (o options) check() error {
	switch _, known := plants[o.plant]; {
	case o.postgres == "":
		return errors.New("name a PostgreSQL server with -postgres or SYNCLINE_TEST_POSTGRES")
	case o.faults < 1 || o.round < 1 || o.pace <= 0:
		return errors.New("-faults, -round and -pace must be above 0")
	case o.plant != "" && !known:
		return fmt.Errorf("-plant must be one of %s", plantNames())
	}
	return nil
}

// long reports whether the run has several rounds.
func (o options) long() bool { return o.faults > o.round }
