package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/flow"
	"github.com/syncline/syncline/internal/flow/plan"
	"github.com/syncline/syncline/internal/flow/report"
)

func (a *app) flowPlanCommand() *cobra.Command {
	var mechanism string
	var compare bool
	var merges []string
	cmd := &cobra.Command{
		Use:   "plan NAME",
		Short: "Predict a run: partitions, timestamps, waits, and whether it meets its deadline",
		Example: `  syncline flow plan load-response --mechanism partition --svg plan.svg
  syncline flow plan load-response --compare
  syncline flow plan load-response --merge load,price-curve,tariff`,
		Args: exactArgs(1),
		RunE: a.withFlow(func(ctx context.Context, runner *flow.Runner, f *flow.Flow, _ []string) error {
			model, unknown, err := runner.Model(ctx, f)
			if err != nil {
				return err
			}
			if len(unknown) > 0 {
				fmt.Fprintf(
					a.stderr,
					"%d of %d services, such as %s, have neither an estimate nor a successful run, and count as taking no time.\n",
					len(unknown),
					len(model.Costs),
					unknown[0],
				)
			}
			chosen := cmp.Or(config.Mechanism(mechanism), f.Config.Mechanism)
			if len(merges) > 0 {
				model, err = model.Merge(splitGroups(merges))
			}
			if err := cmp.Or(err, chosen.Check()); err != nil {
				return withExitCode(exitUsage, err)
			}
			if compare {
				return a.printComparison(model)
			}
			p := model.Plan(chosen)
			return showTimeline(a, p, p.Timeline, report.Plan)
		}),
	}
	cmd.Flags().StringVar(
		&mechanism, "mechanism", "", "partition, dataflow, queue, isolated or none (default: the flow's)",
	)
	cmd.Flags().BoolVar(&compare, "compare", false, "set all five mechanisms side by side")
	cmd.Flags().StringArrayVar(&merges, "merge", nil, "plan the services `a,b,c` as one; may be repeated")
	atMostOneFlag(cmd, "compare", "mechanism")
	atMostOneFlag(cmd, "compare", "svg")
	return a.withTimeline(cmd)
}

func splitGroups(lists []string) [][]string {
	groups := make([][]string, len(lists))
	for i, list := range lists {
		groups[i] = strings.Fields(strings.ReplaceAll(list, ",", " "))
	}
	return groups
}

func (a *app) printComparison(model plan.Model) error {
	type row struct {
		plan.Summary
		Storage    int64    `json:"storage"`
		InConflict []string `json:"inConflict"`
	}
	var plans []*plan.Plan
	var rows []row
	for _, mechanism := range config.Mechanisms {
		p := model.Plan(mechanism)
		plans, rows = append(plans, p), append(rows, row{p.Summary, p.Storage, p.InConflict})
	}
	if a.asJSON {
		return a.printJSON(map[string][]row{"mechanisms": rows})
	}
	_, err := io.WriteString(a.stdout, report.Comparison(plans))
	return err
}
