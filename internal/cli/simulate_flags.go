package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/source/poll/simulate"
)

type simulateFlags struct {
	trace, collection, source string
	polls, svg                string
	asJSON                    bool
	timezone, priority        string
	policies                  []string
	delay, lookback           config.Duration
	batch                     int
	settings                  config.Schedule

	// zone is the one that the flag or else the source names.
	zone *time.Location
}

func (f *simulateFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.trace, "trace", "", "the trace, a CSV `FILE`; - is stdin")
	flags.StringVar(&f.timezone, "timezone", "", "the `ZONE` of times in the trace that name none")
	flags.StringVar(
		&f.collection, "collection", "",
		"replay the readings of this node's collection `NAME`, each available when it was stored",
	)
	flags.Var(&f.delay, "delay", "with --collection: take each reading as available this long after it was measured")
	flags.StringSliceVar(&f.policies, "policy", nil, "adaptive, slots or fixed; several may be given (default: all)")
	flags.StringVar(&f.polls, "polls", "", "write every query of the first policy to the CSV file `LOG`")
	flags.StringVar(&f.svg, "svg", "", "draw requests against lag, at several settings, in `FILE`")
	jsonFlag(cmd, &f.asJSON)
	flags.StringVar(&f.source, "source", "", "start from the settings and devices of the configured source `NAME`")
	flags.Var(
		&f.settings.Period, "period",
		"the devices' period (default for slots and fixed: each device's median in the trace)",
	)
	flags.Var(&f.settings.T, "T", "for slots: the real-time window (default 1P)")
	flags.Var(&f.settings.X, "x", "for slots: the age of the first query (default 0.6P)")
	flags.Var(&f.settings.M, "m", "for slots: the interval until age T (default 0.2P)")
	flags.Var(&f.settings.N, "n", "for slots: the interval after age T (default 0.2P)")
	flags.Var(&f.settings.Interval, "interval", "for fixed: the time between queries (default: the period)")
	flags.StringVar(&f.priority, "priority", "", "the priority of every device: low, normal, high or critical")
	flags.Var(&f.settings.MaxLag.Default, "max-lag", "the most time between live queries of a device (default 2P)")
	flags.Var(&f.settings.Budget, "budget", "the most requests, such as 100/h")
	flags.Var(&f.lookback, "lookback", "for how long late readings are looked for (default 7d)")
	flags.Var(&f.settings.Since, "since", "where a device's backfill starts (default 7d before its first reading)")
	flags.Var(&f.settings.Window, "window", "the longest time range of a query")
	flags.IntVar(&f.batch, "batch", 0, "the most devices in a request (default 1)")
	exactlyOneFlag(cmd, "trace", "collection")
	atMostOneFlag(cmd, "trace", "delay")
}

// simulations returns the options of each policy to run.
func (a *app) simulations(cmd *cobra.Command, f *simulateFlags) (runs []simulate.Options, err error) {
	var base simulate.Options
	if f.source != "" {
		n, err := a.node()
		if err == nil {
			base, err = n.Simulation(cmd.Context(), f.source)
		}
		if err != nil {
			return nil, orderError(err)
		}
	}
	if cmd.Flags().Changed("lookback") {
		base.Settings.Lookback = &f.lookback
	}
	if err := errors.Join(f.override(&base), f.checkOutputs()); err != nil {
		return nil, withExitCode(exitUsage, err)
	}
	for _, policy := range f.chosenPolicies(base.Settings.Policy) {
		options := base
		s := &options.Settings
		s.Policy = policy
		if policy != config.PolicySlots {
			s.T, s.X, s.M, s.N = config.Span{}, config.Span{}, config.Span{}, config.Span{}
		}
		if policy != config.PolicyFixed {
			s.Interval = 0
		}
		if err := s.Validate(); err != nil {
			return nil, withExitCode(exitUsage, err)
		}
		runs = append(runs, options)
	}
	return runs, nil
}

// chosenPolicies puts a source's own policy first when none is asked for.
func (f *simulateFlags) chosenPolicies(configured config.Policy) (policies []config.Policy) {
	for _, name := range f.policies {
		policies = append(policies, config.Policy(name))
	}
	if len(policies) > 0 {
		return policies
	}
	first := cmp.Or(configured, config.PolicyAdaptive)
	others := slices.DeleteFunc(slices.Clone(config.Policies), func(p config.Policy) bool { return p == first })
	return append([]config.Policy{first}, others...)
}

// override puts the flags that were given in place of a source's settings.
func (f *simulateFlags) override(options *simulate.Options) error {
	s, given := &options.Settings, f.settings
	s.Period, s.Interval = cmp.Or(given.Period, s.Period), cmp.Or(given.Interval, s.Interval)
	s.T, s.X, s.M, s.N = cmp.Or(given.T, s.T), cmp.Or(given.X, s.X), cmp.Or(given.M, s.M), cmp.Or(given.N, s.N)
	s.MaxLag, s.Budget = cmp.Or(given.MaxLag, s.MaxLag), cmp.Or(given.Budget, s.Budget)
	s.Since, s.Window = cmp.Or(given.Since, s.Since), cmp.Or(given.Window, s.Window)
	options.Batch = cmp.Or(f.batch, options.Batch)
	if f.batch < 0 {
		return errors.New("--batch: must be at least 1")
	}
	if f.priority != "" {
		s.Priorities = []config.PriorityRule{{}}
		if err := s.Priorities[0].Priority.UnmarshalText([]byte(f.priority)); err != nil {
			return fmt.Errorf("--priority: %w", err)
		}
	}
	zone, err := timetext.LoadZone(f.timezone)
	if err != nil {
		return fmt.Errorf("--timezone: %w", err)
	}
	f.zone, options.Zone = cmp.Or(zone, options.Zone), cmp.Or(options.Zone, zone)
	return nil
}

// checkOutputs keeps a mistyped flag from overwriting the trace.
func (f *simulateFlags) checkOutputs() error {
	trace, err := os.Stat(f.trace)
	for _, path := range []string{f.polls, f.svg} {
		if output, outputErr := os.Stat(path); err == nil && outputErr == nil && os.SameFile(trace, output) {
			return fmt.Errorf("%s is the trace itself: name another file to write", path)
		}
	}
	return nil
}
