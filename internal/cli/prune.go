package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/upkeep/keep"
)

func (a *app) pruneCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "prune",
		Short: "Drop from this node what is past each collection's keep",
		Long: `Prune does once what serve does all the time, for a node that is run from cron.
It sends no delete, and drops nothing that a peer, an edge, a sink or a flow
has yet to receive.`,
		Args: exactArgs(0),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, _ []string) error {
			kept, err := n.Kept(cmd.Context())
			reports, lines := []keep.Report{}, newTable("COLLECTION", "KEEP", "DROPPED", "HELD BY")
			for _, c := range kept {
				report, failure := c.Prune(cmd.Context())
				reports = append(reports, report)
				if failure != nil {
					err = errors.Join(err, fmt.Errorf("%s: %w", c.Name, failure))
				}
				lines.add(c.Name, report.Keep, count(report.Dropped), node.DescribeClaims(report))
			}
			switch {
			case a.asJSON:
				return errors.Join(err, a.printJSON(reports))
			case len(kept) == 0 && err == nil:
				fmt.Fprintln(a.stderr, "No collection that has records has a keep; set one under collections.")
			default:
				lines.print(a.stdout)
			}
			return err
		}),
	})
}
