package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
)

func (a *app) deviceCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "device", Short: "Rename or retire a device"}
	cmd.AddCommand(a.renameCommand(), a.retireCommand())
	return cmd
}

func (a *app) renameCommand() *cobra.Command {
	var flags repairFlags
	cmd := &cobra.Command{
		Use:     "rename SOURCE OLD NEW",
		Short:   "Move a device's readings, and its place in the schedule, to a new name",
		Example: "  syncline device rename river dam-1 upper-dam --dry-run",
		Args:    exactArgs(3),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			source, err := sourceToRepair(cmd.Context(), n, args[0], flags.dryRun)
			if err != nil {
				return err
			}
			from, to := args[1], args[2]
			report, err := source.Rename(cmd.Context(), from, to, flags.dryRun)
			if err != nil {
				return orderError(err)
			}
			sentence := fmt.Sprintf("%s: %s moved from %q to %q.",
				source.Name, counted(report.Moved, "reading"), from, to)
			if report.Merged > 0 {
				sentence += fmt.Sprintf(" %s that both had became one.", counted(report.Merged, "reading"))
			}
			if err := a.printRepair(flags, report, sentence); err != nil {
				return err
			}
			if report.StillListed {
				fmt.Fprintf(
					a.stderr,
					"The source still lists %q, and stores its new readings under that name until the list changes.\n",
					from,
				)
			}
			if report.Kept > 0 {
				return withExitCode(exitProblems, fmt.Errorf("%q keeps %s, at whose times %q has other values: "+
					"compare them with export, delete the wrong ones, and run this again",
					from, counted(report.Kept, "reading"), to))
			}
			return nil
		}),
	}
	flags.add(cmd)
	return cmd
}

// retireReport is the JSON form of retire's answer.
type retireReport struct {
	Device  string `json:"device"`
	Retired bool   `json:"retired"`
	// Changed is false if the device was that way already.
	Changed bool `json:"changed"`
}

func (a *app) retireCommand() *cobra.Command {
	var flags repairFlags
	var undo bool
	cmd := &cobra.Command{
		Use:   "retire SOURCE DEVICE",
		Short: "Stop asking for a device and warning of it; its readings stay",
		Example: `  syncline device retire river dam-1
  syncline device retire river dam-1 --undo`,
		Args: exactArgs(2),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			source, err := n.Source(args[0])
			if err != nil {
				return withExitCode(exitUsage, err)
			}
			change, state := source.Retire, "retired"
			if undo {
				change, state = source.Reinstate, "in service"
			}
			changed, err := change(cmd.Context(), args[1], flags.dryRun)
			if err != nil {
				return orderError(err)
			}
			verb := "is now"
			if !changed {
				verb = "was already"
			} else if flags.dryRun {
				verb = "would be"
			}
			report := retireReport{Device: args[1], Retired: !undo, Changed: changed}
			return a.printRepair(flags, report, fmt.Sprintf("%s: %q %s %s.", source.Name, args[1], verb, state))
		}),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "ask for it again, from where it stopped")
	flags.add(cmd)
	return cmd
}
