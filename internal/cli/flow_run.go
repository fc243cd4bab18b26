package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/flow"
	"github.com/syncline/syncline/internal/flow/report"
)

func (a *app) flowRunCommand() *cobra.Command {
	var mechanism string
	cmd := &cobra.Command{
		Use:   "run NAME",
		Short: "Run a flow once, or complete a run that was interrupted",
		Args:  exactArgs(1),
		RunE: a.withFlow(func(ctx context.Context, runner *flow.Runner, f *flow.Flow, _ []string) error {
			chosen := cmp.Or(config.Mechanism(mechanism), f.Config.Mechanism)
			if err := chosen.CheckRunnable(); err != nil {
				return withExitCode(exitUsage, err)
			}
			run, err := runner.Run(ctx, f, chosen)
			if err != nil {
				return err
			}
			return errors.Join(runFailure(run), showTimeline(a, run, run.Timeline(), describeRun))
		}),
	}
	cmd.Flags().StringVar(&mechanism, "mechanism", "", "partition or dataflow (default: the flow's)")
	return a.withTimeline(cmd)
}

func runFailure(run *flow.Run) error {
	if run.Status == flow.Succeeded {
		return nil
	}
	message := fmt.Sprintf("run %d of %s %s", run.Number, run.Flow, run.Status)
	for _, name := range run.Order {
		if service := run.Services[name]; service.Status == flow.Failed {
			message += fmt.Sprintf("\nservice %s: %s%s", name, printable(service.Error), quoteLog(service.Log))
		}
	}
	return errors.New(message)
}

func (a *app) flowShowCommand() *cobra.Command {
	return a.withTimeline(&cobra.Command{
		Use:   "show NAME [RUN]",
		Short: "Show a run, by default the last: timestamps, waits, bytes and logs",
		Args:  argsBetween(1, 2),
		RunE: a.withFlow(func(ctx context.Context, runner *flow.Runner, f *flow.Flow, args []string) error {
			number, err := flow.ParseRunNumber(append(args, "last")[0])
			if err != nil {
				return withExitCode(exitUsage, err)
			}
			run, err := runner.Lookup(ctx, f, number)
			if err != nil {
				return err
			}
			return showTimeline(a, run, run.Timeline(), describeRun)
		}),
	})
}

func (a *app) flowHistoryCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "history NAME",
		Short: "List a flow's runs, newest first",
		Args:  exactArgs(1),
		RunE: a.withFlow(func(ctx context.Context, runner *flow.Runner, f *flow.Flow, _ []string) error {
			runs, err := runner.History(ctx, f, f.Config.History+1)
			if err != nil {
				return err
			}
			if a.asJSON {
				return a.printJSON(map[string][]flow.Run{"runs": runs})
			}
			if len(runs) == 0 {
				fmt.Fprintf(a.stderr, "%s has not run yet.\n", f.Name)
			}
			list := newTable("RUN", "STARTED", "TRIGGER", "STATUS", "TOTAL", "SYNC", "NOTE")
			for _, run := range runs {
				note := run.Error
				if run.MissedDeadline {
					note = cmp.Or(note, "missed its deadline")
				}
				list.add(
					strconv.FormatInt(run.Number, 10), run.StartedAt.Format(time.RFC3339), string(run.Trigger),
					string(run.Status), run.Total.String()+" s", run.Sync.String()+" s", note,
				)
			}
			list.print(a.stdout)
			return nil
		}),
	})
}

func describeRun(run *flow.Run) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Run %d of %s: %s. Started %s (%s), under the %s mechanism. Times are in seconds.\n\n",
		run.Number, run.Flow, run.Status, run.StartedAt.Format(time.RFC3339), run.Trigger, run.Mechanism)
	text.WriteString(report.Timeline(run.Timeline()))
	for _, name := range run.Order {
		service := run.Services[name]
		skipped := service.Skipped
		if service.Status == flow.Succeeded && service.Attempts == 1 && service.Log == "" && skipped.Deferred == 0 &&
			skipped.Records == nil {
			continue
		}
		fmt.Fprintf(&text, "\n%s: %s", name, service.Status)
		if service.Attempts > 1 {
			fmt.Fprintf(&text, " on attempt %d", service.Attempts)
		}
		if service.Error != "" {
			text.WriteString(": " + printable(service.Error))
		}
		if skipped.Deferred > 0 || skipped.Records != nil {
			fmt.Fprintf(
				&text, "; records left out: %d expired, %d invalid, %d not valid yet", skipped.Expired, skipped.Invalid,
				skipped.Deferred,
			)
		}
		for _, r := range skipped.Records {
			fmt.Fprintf(&text, "\n  %s %q: %s", r.Collection, r.ID, printable(r.Reason))
		}
		text.WriteString(quoteLog(service.Log) + "\n")
	}
	return text.String()
}

// quoteLog returns each line of a service's stderr after a line break and a bar.
func quoteLog(log string) string {
	var text strings.Builder
	for line := range strings.Lines(log) {
		text.WriteString("\n  | " + printable(strings.TrimRight(line, "\r\n")))
	}
	return text.String()
}
