package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/cli/progress"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/source/poll/simulate"
)

func (a *app) simulateCommand() *cobra.Command {
	var flags simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate (--trace FILE | --collection NAME)",
		Short: "Replay device traces through the real scheduler, to compare policies",
		Long: `Replay device traces through the real scheduler on a virtual clock, and print
what each policy costs and how fresh it is. A trace is CSV with the columns
device, measured_at and available_at.`,
		Example: `  syncline simulate --trace gauges.csv --svg curves.svg
  syncline simulate --trace gauges.csv --policy adaptive --max-lag 30m --polls queries.csv
  syncline simulate --collection river --source river --delay 1m`,
		Args: exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			runs, err := a.simulations(cmd, &flags)
			if err != nil {
				return err
			}
			trace, err := a.readTrace(cmd, &flags)
			if err != nil {
				return err
			}
			return a.simulate(cmd.Context(), &flags, trace, runs)
		},
	}
	flags.register(cmd)
	return cmd
}

func (a *app) readTrace(cmd *cobra.Command, flags *simulateFlags) (simulate.Trace, error) {
	if flags.collection != "" {
		if err := record.CheckCollection(flags.collection); err != nil {
			return nil, withExitCode(exitUsage, err)
		}
		n, err := a.node()
		if err != nil {
			return nil, err
		}
		var delay *time.Duration
		if cmd.Flags().Changed("delay") {
			delay = new(flags.delay.Std())
		}
		return simulate.FromCollection(cmd.Context(), n.Store, flags.collection, delay)
	}
	input := a.stdin
	if flags.trace != "-" {
		file, err := os.Open(flags.trace)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	text := interruptible(cmd.Context(), input)
	defer text.Close()
	trace, err := simulate.ReadTrace(text, flags.zone)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flags.trace, err)
	}
	return trace, nil
}

func (a *app) simulate(ctx context.Context, flags *simulateFlags, trace simulate.Trace, runs []simulate.Options) error {
	var results []simulate.Result
	var curves []simulate.Curve
	var finished atomic.Int32
	stop := progress.Start(
		a.stderr, func() string { return fmt.Sprintf("simulated %d of %d policies", finished.Load(), len(runs)) },
	)
	defer stop()
	log := flags.polls
	for _, options := range runs {
		result, err := runLogged(ctx, trace, options, log)
		if err != nil {
			return err
		}
		results, log = append(results, result), "" // only the first policy is logged
		if flags.svg != "" {
			curve, err := simulate.Sweep(ctx, trace, options)
			if err != nil {
				return err
			}
			curves = append(curves, curve)
		}
		finished.Add(1)
	}
	stop()
	if flags.svg != "" {
		var chart bytes.Buffer
		if err := simulate.WriteSVG(&chart, cmp.Or(flags.collection, filepath.Base(flags.trace)), curves); err != nil {
			return err
		}
		if err := os.WriteFile(flags.svg, chart.Bytes(), 0o666); err != nil {
			return err
		}
	}
	if flags.asJSON {
		return a.printJSON(results)
	}
	a.printSimulation(len(trace), results)
	return nil
}

// runLogged writes the queries to a file, unless path is empty.
func runLogged(
	ctx context.Context, trace simulate.Trace, options simulate.Options, path string,
) (simulate.Result, error) {
	if path == "" {
		return simulate.Run(ctx, trace, options)
	}
	file, err := os.Create(path)
	if err != nil {
		return simulate.Result{}, err
	}
	log := simulate.NewLog(file)
	options.OnQuery = log.Write
	result, err := simulate.Run(ctx, trace, options)
	return result, errors.Join(cmp.Or(err, log.Flush()), file.Close())
}

func (a *app) printSimulation(devices int, results []simulate.Result) {
	lag := func(seconds float64) string {
		d := time.Duration(seconds * float64(time.Second))
		if d >= time.Minute {
			return config.Duration(d.Round(time.Second)).String()
		}
		return d.Round(10 * time.Millisecond).String()
	}
	fmt.Fprintf(a.stdout, "Devices: %s. Readings: %s.\n", count(devices), count(results[0].Readings))
	rows := newTable("POLICY", "REQUESTS", "A READING", "ROWS", "A READING", "MEAN LAG", "P95 LAG", "WORST LAG", "LOST")
	lost := false
	for _, r := range results {
		rows.add(string(r.Policy), count(r.Requests), fmt.Sprintf("%.2f", r.RequestsPerReading()), count(r.Rows),
			fmt.Sprintf("%.1f", r.RowsPerReading()), lag(r.MeanLag), lag(r.P95Lag), lag(r.WorstLag), count(r.Lost))
		lost = lost || r.Lost > 0
	}
	rows.section(a.stdout)
	if lost {
		fmt.Fprintln(
			a.stderr,
			"Readings were lost: they appeared more than --lookback late, were measured before --since or in the future, or the budget did not reach.",
		)
	}
}
