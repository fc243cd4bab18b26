package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/cli/progress"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/source/poll"
)

func (a *app) pollCommand() *cobra.Command {
	var once, dryRun bool
	var patterns []string
	cmd := &cobra.Command{
		Use:   "poll --once [--dry-run] [SOURCE...]",
		Short: "Catch sources up and exit, or try them without storing anything",
		Example: `  syncline poll --once
  syncline poll --dry-run river --device dam-1`,
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, names []string) error {
			if !once && !dryRun {
				return exitf(exitUsage, "give --once or --dry-run; to keep polling, run: syncline serve")
			}
			sources, err := n.Sources(slices.Compact(slices.Sorted(slices.Values(names)))...)
			if err == nil && len(sources) == 0 {
				err = &poll.UnknownSourceError{}
			}
			if err != nil {
				return withExitCode(exitUsage, n.Config.Locate(err))
			}
			options := poll.Options{Once: true, Part: poll.Part{Owns: matchingAny(patterns)}}
			if dryRun {
				return a.dryRun(cmd.Context(), n, sources, options, !once && patterns == nil)
			}
			reports, err := a.catchUp(cmd.Context(), sources, options)
			if a.asJSON {
				return errors.Join(err, a.printJSON(reports))
			}
			for _, report := range reports {
				fmt.Fprintln(a.stdout, describeReport(report))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&once, "once", false, "fetch all that is new, then exit")
	cmd.Flags().BoolVar(
		&dryRun, "dry-run", false,
		"print the requests and the readings, and store nothing; without --once, for a few devices",
	)
	cmd.Flags().StringArrayVar(
		&patterns, "device", nil, "only the devices that match `PATTERN`, with * and ?; may be repeated",
	)
	return a.withJSON(cmd)
}

// matchingAny returns nil, which stands for every device, if there are no patterns.
func matchingAny(patterns []string) func(device string) bool {
	if patterns == nil {
		return nil
	}
	return func(device string) bool {
		return device == "" ||
			slices.ContainsFunc(patterns, func(p string) bool { return config.Pattern(p).Matches(device) })
	}
}

// catchUp runs the sources side by side. One that fails does not stop the others.
func (a *app) catchUp(ctx context.Context, sources []*poll.Source, options poll.Options) ([]poll.Report, error) {
	runners, errs := make([]*poll.Runner, len(sources)), make([]error, len(sources))
	reports := make([]poll.Report, len(sources))
	var running sync.WaitGroup
	for i, source := range sources {
		runners[i] = source.NewRunner(options)
		running.Go(func() {
			err := runners[i].Run(ctx)
			reports[i] = runners[i].Report()
			if err == nil && reports[i].Devices == 0 {
				err = errors.New("no device matches")
			}
			if err != nil {
				errs[i] = fmt.Errorf("poll %q: %w", source.Name, err)
			}
		})
	}
	started := time.Now()
	stop := progress.Start(a.stderr, func() string {
		lines := make([]string, len(runners))
		for i, runner := range runners {
			r := runner.Report()
			lines[i] = fmt.Sprintf("%s: %.0f%%, %s, %s/s", r.Source, 100*r.Done, counted(r.Readings, "reading"),
				count(int64(float64(r.Readings)/time.Since(started).Seconds())))
		}
		return strings.Join(lines, "; ")
	})
	running.Wait()
	stop()
	return reports, errors.Join(errs...)
}

func describeReport(r poll.Report) string {
	text := fmt.Sprintf(
		"%s: %s new or changed, of %s in %s", r.Source, counted(r.Readings, "reading"), counted(r.Rows, "row"),
		counted(r.Requests, "request"),
	)
	if r.Aside > 0 {
		text += fmt.Sprintf("; %s set aside", counted(r.Aside, "row"))
	}
	return text
}
