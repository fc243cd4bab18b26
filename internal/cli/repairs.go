package cli

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/cli/progress"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/source/poll"
)

// repairFlags are those of every command that changes many readings.
type repairFlags struct{ dryRun, asJSON bool }

func (f *repairFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "say what would change, and change nothing")
	jsonFlag(cmd, &f.asJSON)
}

// printRepair prints a report, or the sentence that sums it up.
func (a *app) printRepair(flags repairFlags, report any, sentence string) error {
	if flags.asJSON {
		return a.printJSON(report)
	}
	if flags.dryRun {
		sentence = "Dry run, so nothing has changed. " + sentence
	}
	_, err := fmt.Fprintln(a.stdout, printable(sentence))
	return err
}

// sourceToRepair returns a source whose mapping a command may put in force.
func sourceToRepair(ctx context.Context, n *node.Node, name string, dryRun bool) (*poll.Source, error) {
	source, err := n.Source(name)
	if err != nil {
		return nil, withExitCode(exitUsage, err)
	} else if dryRun {
		return source, nil
	}
	return source, n.CheckReloaded(ctx, source)
}

func (a *app) replace(ctx context.Context, n *node.Node, name string, order poll.ReplaceOrder,
	flags repairFlags,
) error {
	source, err := sourceToRepair(ctx, n, name, flags.dryRun)
	if err != nil {
		return err
	}
	var line atomic.Pointer[string]
	line.Store(new(name + ": fetching"))
	order.Progress = func(done, of int) {
		line.Store(new(fmt.Sprintf("%s: %s of %s", name, count(done), counted(of, "device"))))
	}
	stop := progress.Start(a.stderr, func() string { return *line.Load() })
	report, err := source.Replace(ctx, order)
	stop()
	if err != nil && report.Requests == 0 {
		return orderError(err)
	}
	sentence := fmt.Sprintf("%s: %s stored and %s removed, for %s in %s.", name,
		counted(report.Stored, "reading"), count(report.Removed),
		counted(report.Rows, "row"), counted(report.Requests, "request"))
	if report.Kept > 0 {
		sentence += fmt.Sprintf(" %s kept where the platform gave nothing, or rows that cannot be stored.",
			counted(report.Kept, "reading"))
	}
	if report.Unusable > 0 {
		sentence += fmt.Sprintf(" %s set aside.", counted(report.Unusable, "unusable row"))
	}
	if err := errors.Join(err, a.printRepair(flags, report, sentence)); err != nil || flags.dryRun {
		return err
	}
	left, err := source.OldReadings(ctx)
	for _, old := range left {
		if !old.Accepted {
			fmt.Fprintf(a.stderr, "Still, %s. If the platform no longer has them, keep them with: %s\n",
				printable(old.String()), old.Accept)
		}
	}
	return err
}

func (a *app) mappingCommand() *cobra.Command {
	var accept, asJSON bool
	cmd := &cobra.Command{
		Use:   "mapping SOURCE",
		Short: "Show the readings that were stored under another key, prefix, device, time or timezone",
		Args:  exactArgs(1),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			source, err := sourceToRepair(cmd.Context(), n, args[0], !accept)
			if err == nil && accept {
				err = source.AcceptOldReadings(cmd.Context())
			}
			if err != nil {
				return err
			}
			all, err := source.OldReadings(cmd.Context())
			if err != nil {
				return err
			} else if asJSON {
				return a.printJSON(all)
			}
			a.printOldReadings(all)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&accept, "accept", false, "let them stay as they are, so that they are no longer a problem")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) printOldReadings(all []poll.OldReadings) {
	if len(all) == 0 {
		fmt.Fprintln(a.stdout, "Every stored reading has the present mapping.")
	}
	for _, old := range all {
		advice := old.Advice()
		if old.Accepted {
			advice = "They have been accepted. To mend them after all: " + old.Mend
		}
		fmt.Fprintf(a.stdout, "%s\n  %s\n", printable(old.String()), printable(advice))
	}
}
