package cli

import (
	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/conflict"
)

func (a *app) conflictsCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "conflicts COLLECTION",
		Short: "Print a JSON line for each record in conflict, with every version's data",
		Args:  collectionArgs(1),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			if err := a.noteIfUnwritten(cmd.Context(), n, args[0]); err != nil {
				return err
			}
			return n.Store.View(cmd.Context(), args[0], func(snap *store.Snapshot) error {
				for entry, err := range conflict.Scan(snap, store.Range{}, all) {
					if err == nil {
						err = a.jsonLines().Encode(conflict.Of(entry))
					}
					if err != nil {
						return err
					}
				}
				return nil
			})
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "also the records whose losing versions a later write displaced")
	cmd.Flags().Bool("json", true, "print JSON, as it always does")
	return cmd
}

func (a *app) resolveCommand() *cobra.Command {
	var choice conflict.Choice
	cmd := &cobra.Command{
		Use:   "resolve COLLECTION ID [JSON]",
		Short: "Settle a conflict, here and on every node that syncs the record",
		Long: `Settle a conflict, here and on every node that syncs the record.

The shown version stays, unless you keep another, delete the record, or give new
data (- reads it from stdin). The versions that were superseded are printed.`,
		Example: `  syncline resolve prices peak
  syncline resolve prices peak --keep 9c0f
  syncline resolve prices peak '{"price":0.33}'`,
		Args: cobra.MatchAll(argsBetween(2, 3), startsWithCollection),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) (err error) {
			choice.ID = args[1]
			if len(args) == 3 {
				choice.Data, err = a.dataArgument(cmd.Context(), args[2], n.Store.Rules(args[0]))
				if err != nil {
					return err
				}
			}
			// An unset shell variable must not pass for the choice of the shown version.
			if cmd.Flags().Changed("keep") && choice.Keep == "" {
				return exitf(exitUsage, "--keep needs a fingerprint")
			}
			superseded, _, err := conflict.Resolve(cmd.Context(), n.Store, args[0], choice)
			if err != nil {
				return err
			}
			return a.jsonLines().Encode(superseded)
		}),
	}
	cmd.Flags().StringVar(&choice.Keep, "keep", "", "keep the version with this `FINGERPRINT`; its start will do")
	cmd.Flags().BoolVar(&choice.Deleted, "delete", false, "delete the record")
	cmd.Flags().StringVar(
		&choice.Seen, "seen", "", "fail unless the conflict still has the `STATE` that conflicts printed",
	)
	return cmd
}
