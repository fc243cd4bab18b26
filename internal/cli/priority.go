package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

func (a *app) priorityCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "priority", Short: "Change devices' priorities in a running node"}
	cmd.AddCommand(a.prioritySetCommand(), a.priorityClearCommand(), a.priorityListCommand())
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
	return a.withJSON(&cobra.Command{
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
			if a.asJSON {
				return a.printJSON(all)
			}
			rows.print(a.stdout)
			if len(all) == 0 {
				fmt.Fprintln(a.stderr, "No priority is set, so the configuration decides.")
			}
			return nil
		}),
	})
}
