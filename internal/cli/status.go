package cli

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
)

func (a *app) statusCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what the node holds, how its work is going, and what needs attention",
		Args:  exactArgs(0),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, _ []string) error {
			status, err := n.Status(cmd.Context())
			if err != nil {
				return err
			}
			if check && !status.Serving {
				status.Problems = append(status.Problems, node.Problem{
					Subject: "serve",
					Message: "it is not running on " + storeName(n),
					Advice:  "Nothing is polled, synced or delivered until it is started.",
				})
			}
			failed := check && len(status.Problems) > 0
			switch {
			case a.asJSON:
				err = a.printJSON(status)
			case failed:
				printVerdict(a.stdout, status)
			case !check:
				printStatus(a.stdout, status)
				if n.Config.File() == "" && !status.Serving && len(status.Collections) == 0 {
					fmt.Fprintf(
						a.stderr,
						"There is no syncline.yaml here and no record in %s. For a node elsewhere, give --config or --data.\n",
						storeName(n),
					)
				}
			}
			if err == nil && failed {
				err = withExitCode(exitProblems, nil)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(
		&check, "check", false,
		"for cron: print only problems, and exit with 4 if there are any or serve is not running",
	)
	return a.withJSON(cmd)
}

func printVerdict(w io.Writer, status *node.Status) {
	serving, verdict := "not serving", "nothing needs attention"
	if status.Serving {
		serving = "serving"
	}
	if len(status.Problems) > 0 {
		verdict = counted(len(status.Problems), "problem")
	}
	fmt.Fprintf(w, "Node %s (%s): %s.\n", status.Node, serving, verdict)
	printProblems(w, status.Problems)
}

func printStatus(w io.Writer, status *node.Status) {
	printVerdict(w, status)
	collections := newTable("COLLECTION", "RECORDS", "DELETED", "CONFLICTS", "SIZE", "CHANGED")
	for _, c := range status.Collections {
		collections.add(
			c.Name, count(c.Records), count(c.Deleted), count(c.Conflicts), humanize.Bytes(uint64(c.Bytes)),
			relative(c.ChangedAt),
		)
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
