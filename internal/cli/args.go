package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/upkeep/transfer"
)

// argsBetween names the first missing argument as the command's Use does, so
// Use must list the required ones first.
func argsBetween(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("missing %s; usage: %s", strings.Fields(cmd.Use)[1+len(args)], cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("too many arguments; usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func exactArgs(count int) cobra.PositionalArgs { return argsBetween(count, count) }

func argsFrom(least int) cobra.PositionalArgs { return argsBetween(least, math.MaxInt) }

// collectionArgs is exactArgs where the first argument names a collection.
func collectionArgs(count int) cobra.PositionalArgs {
	return cobra.MatchAll(exactArgs(count), startsWithCollection)
}

func startsWithCollection(_ *cobra.Command, args []string) error {
	return record.CheckCollection(args[0])
}

// jsonFlag adds the --json flag of a report.
func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
}

// withJSON gives cmd the flag that sets a.asJSON.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	jsonFlag(cmd, &a.asJSON)
	return cmd
}

// atMostOneFlag refuses any two of the flags together.
func atMostOneFlag(cmd *cobra.Command, names ...string) {
	checkAfterArgs(cmd, func() error {
		if given := givenFlags(cmd, names); len(given) > 1 {
			return fmt.Errorf("%s cannot be combined", english.WordSeries(dashed(given), "and"))
		}
		return nil
	})
}

// exactlyOneFlag also refuses none of them.
func exactlyOneFlag(cmd *cobra.Command, names ...string) {
	atMostOneFlag(cmd, names...)
	checkAfterArgs(cmd, func() error {
		if len(givenFlags(cmd, names)) == 0 {
			return fmt.Errorf("give %s", english.WordSeries(dashed(names), "or"))
		}
		return nil
	})
}

// flagsNeed refuses any of the flags without one of those needed.
func flagsNeed(cmd *cobra.Command, names []string, needed ...string) {
	checkAfterArgs(cmd, func() error {
		if given := givenFlags(cmd, names); len(given) > 0 && len(givenFlags(cmd, needed)) == 0 {
			return fmt.Errorf("--%s needs %s", given[0], english.WordSeries(dashed(needed), "or"))
		}
		return nil
	})
}

// checkAfterArgs needs cmd.Args to be set.
func checkAfterArgs(cmd *cobra.Command, check func() error) {
	cmd.Args = cobra.MatchAll(cmd.Args, func(*cobra.Command, []string) error { return check() })
}

func givenFlags(cmd *cobra.Command, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !cmd.Flags().Changed(name) })
}

func dashed(names []string) []string {
	flags := make([]string, len(names))
	for i, name := range names {
		flags[i] = "--" + name
	}
	return flags
}

// fileFormat is the --format flag of import and export.
type fileFormat struct{ into *transfer.Format }

func (f fileFormat) String() string { return string(*f.into) }

func (fileFormat) Type() string { return "ndjson|csv" }

func (f fileFormat) Set(text string) error {
	switch strings.ToLower(text) {
	case "ndjson", "jsonl", "json":
		*f.into = transfer.NDJSON
	case "csv":
		*f.into = transfer.CSV
	default:
		return errors.New("use ndjson or csv")
	}
	return nil
}

// timeBound reads a time or how long ago it was. Without text there is no bound.
func timeBound(text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := config.ParseDuration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	return timetext.Parser{Zone: zone}.Parse(text)
}
