package cli

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
)

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what the node holds, how its work is going, and what needs attention",
		Args:  exactArgs(0),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, _ []string) error {
			status, err := n.Status(cmd.Context())
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(status)
			}
			printStatus(a.stdout, status)
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printStatus(w io.Writer, status *node.Status) {
	if len(status.Problems) == 0 {
		fmt.Fprintf(w, "Node %s: nothing needs attention.\n", status.Node)
	} else {
		fmt.Fprintf(w, "Node %s: %s.\n", status.Node, english.Plural(len(status.Problems), "problem", ""))
	}
	printProblems(w, status.Problems)

	collections := newTable("COLLECTION", "RECORDS", "DELETED", "CONFLICTS", "SIZE", "CHANGED")
	for _, c := range status.Collections {
		collections.add(c.Name, count(c.Records), count(c.Deleted), count(c.Conflicts), humanize.Bytes(uint64(c.Bytes)), relative(c.ChangedAt))
	}
	collections.section(w)
	printSourceStatus(w, status)
	printFlowStatus(w, status)
	printPeerStatus(w, status)
	printSinkStatus(w, status)
	printDiskStatus(w, status)
}

func printProblems(w io.Writer, problems []node.Problem) {
	for _, problem := range problems {
		fmt.Fprintf(w, "  ! %s: %s\n", printable(problem.Subject), printable(problem.Message))
		if problem.Advice != "" {
			fmt.Fprintf(w, "    %s\n", printable(problem.Advice))
		}
	}
}
