package cli

import (
	"errors"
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
func (a *app) withFlow(run func(cmd *cobra.Command, runner *flow.Runner, f *flow.Flow, args []string) error) func(*cobra.Command, []string) error {
	return a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
		runner, err := n.Flows()
		if err != nil {
			return err
		}
		f, err := runner.Flow(args[0])
		if err == nil {
			err = run(cmd, runner, f, args[1:])
		}
		if errors.Is(err, flow.ErrNotFound) {
			return withExitCode(exitNotFound, err)
		}
		return err
	})
}

// timelineFlags say how a plan or a run is shown.
type timelineFlags struct {
	asJSON bool
	svg    string
}

func (t *timelineFlags) add(cmd *cobra.Command) {
	jsonFlag(cmd, &t.asJSON)
	cmd.Flags().StringVar(&t.svg, "svg", "", "draw the lock timeline and the bytes written in `FILE`, or with - on stdout")
}

// showTimeline prints a plan or a run as the flags ask.
func showTimeline[T *plan.Plan | *flow.Run](a *app, flags timelineFlags, value T, timeline plan.Timeline, text func(T) string) error {
	if flags.svg == "-" {
		_, err := a.stdout.Write(report.SVG(timeline))
		return err
	}
	if flags.svg != "" {
		if err := os.WriteFile(flags.svg, report.SVG(timeline), 0o666); err != nil {
			return err
		}
	}
	if flags.asJSON {
		return a.printJSON(value)
	}
	_, err := io.WriteString(a.stdout, text(value))
	return err
}
