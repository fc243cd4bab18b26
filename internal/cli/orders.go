package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/source/poll/control"
)

func (a *app) pollNowCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "poll-now SOURCE [DEVICE...]",
		Short:   "Have the running node ask for the newest readings now",
		Example: "  syncline poll-now river 'dam-*'",
		Args:    argsFrom(1),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			devices := patterns(args[1:])
			source, err := n.FindSource(cmd.Context(), args[0], false, devices...)
			if err == nil {
				err = source.PollNow(cmd.Context(), devices...)
			}
			return a.ordered(err)
		}),
	}
}

func (a *app) refetchCommand() *cobra.Command {
	var from config.Since
	to := config.SinceAgo(0)
	var replace bool
	var flags repairFlags
	cmd := &cobra.Command{
		Use:   "refetch SOURCE [DEVICE...] --from TIME",
		Short: "Have a range of readings fetched again",
		Long: `Refetch orders a range to be fetched again, which adds and corrects readings.

With --replace the command fetches the range itself, and makes it equal what the
platform and the present configuration give: it also deletes, and undoes edits.
It deletes nothing where the platform gives nothing around that time.`,
		Example: `  syncline refetch river --from 30d
  syncline refetch river --from 30d --replace --dry-run
  syncline refetch river dam-1 --from 2026-03-01T00:00:00Z --to 2026-03-08T00:00:00Z`,
		Args: argsFrom(1),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			devices := patterns(args[1:])
			source, err := n.FindSource(cmd.Context(), args[0], !replace, devices...)
			now, zone := time.Now(), n.SourceZone(args[0])
			if err == nil && replace {
				order := poll.ReplaceOrder{
					Devices: devices, From: from.At(now, zone), To: to.At(now, zone), DryRun: flags.dryRun,
				}
				return a.replace(cmd.Context(), n, args[0], order, flags)
			} else if err == nil {
				err = source.Refetch(cmd.Context(), from.At(now, zone), to.At(now, zone), devices...)
			}
			return a.ordered(err)
		}),
	}
	cmd.Flags().Var(
		&from, "from", "the start: a time, or how long ago; a time without a zone is in the source's, or UTC",
	)
	cmd.Flags().Var(&to, "to", "the end, in the same way (default now)")
	cmd.Flags().BoolVar(&replace, "replace", false,
		"fetch it now, and delete what the platform and the configuration no longer give")
	flags.add(cmd)
	exactlyOneFlag(cmd, "from")
	flagsNeed(cmd, []string{"dry-run", "json"}, "replace")
	return cmd
}

func patterns(args []string) (all []config.Pattern) {
	for _, arg := range args {
		all = append(all, config.Pattern(arg))
	}
	return all
}

// ordered says what becomes of an order, which this process does not carry out.
func (a *app) ordered(err error) error {
	if err == nil {
		fmt.Fprintln(a.stderr, "Ordered. A running serve does it now; otherwise the next serve or poll --once will.")
	}
	return orderError(err)
}

func orderError(err error) error {
	switch {
	case errors.Is(err, control.ErrInvalid):
		return withExitCode(exitUsage, err)
	case errors.Is(err, control.ErrNotFound), errors.Is(err, control.ErrNoOverride):
		return withExitCode(exitNotFound, err)
	}
	return err
}
