package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

// A missingRange is one device's readings that are out of reach.
type missingRange struct {
	Device string `json:"device"`
	schedule.Missing
}

func (a *app) missingCommand() *cobra.Command {
	var accept bool
	cmd := &cobra.Command{
		Use:   "missing SOURCE",
		Short: "Show the ranges that a source cannot fetch whole, each with the cause",
		Args:  exactArgs(1),
		RunE: a.withSource(func(ctx context.Context, source *poll.Source) error {
			survey, err := source.Survey(ctx)
			if err != nil {
				return err
			}
			ranges, doubt := []missingRange{}, 0
			for _, name := range survey.Names {
				if missing := survey.Device(name).Missing; missing.Cause != "" {
					ranges, doubt = append(ranges, missingRange{name, missing}), max(doubt, missing.Doubt)
				}
			}
			if accept && len(ranges) > 0 {
				if err := source.Control().AcceptMissing(ctx, doubt); err != nil {
					return err
				}
			}
			if a.asJSON {
				return a.printJSON(ranges)
			}
			a.printMissing(source.Name, ranges, accept)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&accept, "accept", false, "give them up, so that they are no longer asked for or a problem")
	return a.withJSON(cmd)
}

func (a *app) printMissing(source string, ranges []missingRange, accepted bool) {
	if len(ranges) == 0 {
		fmt.Fprintln(a.stdout, "No range is known to be out of reach.")
		return
	}
	t := newTable("DEVICE", "FROM", "TO", "CAUSE")
	for _, one := range ranges {
		t.add(deviceName(one.Device), one.From.Format(time.RFC3339), one.To.Format(time.RFC3339), one.Cause)
	}
	t.print(a.stdout)
	if accepted {
		fmt.Fprintln(a.stdout, "These are given up. To ask for one again: syncline refetch", source, "--from TIME")
	} else {
		fmt.Fprintln(
			a.stdout,
			"If the request cannot be mended, or the platform has no such cap, give them up with: syncline missing",
			source, "--accept",
		)
	}
}
