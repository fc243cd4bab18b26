package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/poll/control"
	"github.com/syncline/syncline/internal/poll/schedule"
)

func (a *app) policyCommands() []*cobra.Command {
	priority := &cobra.Command{Use: "priority", Short: "Change devices' priorities in a running node"}
	priority.AddCommand(a.prioritySetCommand(), a.priorityClearCommand(), a.priorityListCommand())
	return []*cobra.Command{a.pollNowCommand(), a.refetchCommand(), priority, a.simulateCommand()}
}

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
	cmd := &cobra.Command{
		Use:   "refetch SOURCE [DEVICE...] --from TIME",
		Short: "Have a range of readings fetched again",
		Example: `  syncline refetch river --from 30d
  syncline refetch river dam-1 --from 2026-03-01T00:00:00Z --to 2026-03-08T00:00:00Z`,
		Args: argsFrom(1),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			devices := patterns(args[1:])
			source, err := n.FindSource(cmd.Context(), args[0], true, devices...)
			if err == nil {
				now, zone := time.Now(), n.SourceZone(args[0])
				err = source.Refetch(cmd.Context(), from.At(now, zone), to.At(now, zone), devices...)
			}
			return a.ordered(err)
		}),
	}
	cmd.Flags().Var(&from, "from", "the start: a time, or how long ago; a time without a zone is in the source's, or UTC")
	cmd.Flags().Var(&to, "to", "the end, in the same way (default now)")
	exactlyOneFlag(cmd, "from")
	return cmd
}

func (a *app) prioritySetCommand() *cobra.Command {
	var lasting config.Duration
	cmd := &cobra.Command{
		Use:     "set SOURCE DEVICE low|normal|high|critical",
		Short:   "Give a device, or those that match a pattern, a priority over what is configured",
		Example: "  syncline priority set river 'dam-*' critical --for 12h",
		Args:    exactArgs(3),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			override := schedule.Override{Devices: config.Pattern(args[1])}
			if err := override.Priority.UnmarshalText([]byte(args[2])); err != nil {
				return withExitCode(exitUsage, err)
			}
			if cmd.Flags().Changed("for") {
				override.Until = time.Now().Add(lasting.Std()).UTC()
			}
			source, err := n.FindSource(cmd.Context(), args[0], false, override.Devices)
			if err == nil {
				err = source.SetPriority(cmd.Context(), override)
			}
			return orderError(err)
		}),
	}
	cmd.Flags().Var(&lasting, "for", "end it after this long, such as 12h (default: until cleared)")
	return cmd
}

func (a *app) priorityClearCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clear SOURCE [DEVICE]",
		Short: "Undo one priority that was set, or all of a source's",
		Args:  argsBetween(1, 2),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			source, err := n.FindSource(cmd.Context(), args[0], false)
			if err == nil {
				err = source.ClearPriority(cmd.Context(), cmp.Or(patterns(args[1:])...))
			}
			return orderError(err)
		}),
	}
}

func (a *app) priorityListCommand() *cobra.Command {
	type listed struct {
		Source string `json:"source"`
		schedule.Override
	}
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list [SOURCE...]",
		Short: "List the priorities that were set; the first that matches a device applies",
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, names []string) error {
			if len(names) == 0 {
				names = n.Config.Sources.Names()
			}
			all, rows := []listed{}, newTable("SOURCE", "DEVICES", "PRIORITY", "ENDS")
			for _, name := range names {
				source, err := n.FindSource(cmd.Context(), name, false)
				if err != nil {
					return orderError(err)
				}
				overrides, err := source.Priorities(cmd.Context())
				if err != nil {
					return err
				}
				for _, o := range overrides {
					all = append(all, listed{name, o})
					rows.add(name, string(o.Devices), string(o.Priority), relative(o.Until))
				}
			}
			if asJSON {
				return a.printJSON(all)
			}
			if rows.print(a.stdout); len(all) == 0 {
				fmt.Fprintln(a.stderr, "No priority is set, so the configuration decides.")
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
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
