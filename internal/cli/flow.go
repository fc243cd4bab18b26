package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/flow"
	"github.com/syncline/syncline/internal/flow/plan"
	"github.com/syncline/syncline/internal/flow/report"
	"github.com/syncline/syncline/internal/node"
)

func (a *app) flowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "flow", Short: "Plan and run flows, and look into their runs"}
	cmd.AddCommand(a.flowPlanCommand(), a.flowRunCommand(), a.flowHistoryCommand(), a.flowShowCommand())
	return cmd
}

// withFlow adapts a command whose first argument names a flow.
func (a *app) withFlow(
	run func(ctx context.Context, runner *flow.Runner, f *flow.Flow, args []string) error,
) func(*cobra.Command, []string) error {
	return a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
		runner, err := n.Flows()
		if err != nil {
			return err
		}
		f, err := runner.Flow(args[0])
		if err != nil {
			return err
		}
		return run(cmd.Context(), runner, f, args[1:])
	})
}

// withTimeline gives cmd the flags that say how a plan or a run is shown.
func (a *app) withTimeline(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(
		&a.svg, "svg", "", "draw the lock timeline and the bytes written in `FILE`, or with - on stdout",
	)
	return a.withJSON(cmd)
}

// showTimeline prints a plan or a run as the flags ask.
func showTimeline[T *plan.Plan | *flow.Run](a *app, value T, timeline plan.Timeline, text func(T) string) error {
	if a.svg == "-" {
		_, err := a.stdout.Write(report.SVG(timeline))
		return err
	}
	if a.svg != "" {
		if err := os.WriteFile(a.svg, report.SVG(timeline), 0o666); err != nil {
			return err
		}
	}
	if a.asJSON {
		return a.printJSON(value)
	}
	_, err := io.WriteString(a.stdout, text(value))
	return err
}
