package cli

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/cli/progress"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/peer"
)

// verifyReport is what verify --json prints.
type verifyReport struct {
	*peer.Verdict
	Differences []peer.Difference `json:"differences"`
	Repair      *peer.Report      `json:"repair,omitempty"`
}

func (a *app) verifyCommand() *cobra.Command {
	var flags linkFlags
	var repair bool
	cmd := &cobra.Command{
		Use:   "verify [URL|PEER] [COLLECTION...]",
		Short: "Prove this node and another equal, or name the records that differ",
		Long: `Verify compares checksums over ranges of ids, so it moves little data. It covers
what sync would, with the same token. Changes that have yet to be synced count
as differences.`,
		Args: linkArgs,
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			peers, err := flags.peers(n, args)
			if err != nil {
				return withExitCode(exitUsage, err)
			}
			return eachLink(
				cmd.Context(), n, peers, func(link *peer.Link) error { return a.verify(cmd.Context(), link, repair) },
			)
		}),
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&repair, "repair", false, "first exchange the records that differ, in the directions allowed")
	return a.withJSON(cmd)
}

func (a *app) verify(ctx context.Context, link *peer.Link, repair bool) (err error) {
	report := verifyReport{Differences: []peer.Difference{}}
	if repair {
		if report.Repair, err = a.transfer(ctx, link, link.Repair); err != nil {
			return err
		}
		if !a.asJSON {
			a.printSync(report.Repair)
		}
	}
	differences := 0
	stop := progress.Start(a.stderr, func() string { return "compared " + count(link.Compared()) })
	report.Verdict, err = link.Verify(ctx, func(d peer.Difference) (err error) {
		differences++
		if a.asJSON {
			report.Differences = append(report.Differences, d)
		} else {
			stop()
			_, err = fmt.Fprintf(a.stdout, "%s %q: %s\n", d.Collection, d.ID, d.Mismatch)
		}
		return err
	})
	stop()
	if err == nil && a.asJSON {
		err = a.printJSON(report)
	} else if err == nil {
		a.printVerification(report.Verdict)
	}
	switch {
	case err != nil || report.Equal:
		return err
	case differences == 0:
		return exitf(exitProblems, "not everything could be compared")
	}
	advice := "sync sends ordinary changes, and verify --repair mends the rest"
	if repair {
		advice = "they were refused, changed meanwhile, or would have to go in a direction that is not allowed"
	}
	return exitf(exitProblems, "%s: %s", english.Plural(differences, "record differs", "records differ"), advice)
}

func (a *app) printVerification(verdict *peer.Verdict) {
	compared := newTable("COLLECTION", "IDS", "RECORDS", "DIFFERENCES")
	for _, c := range verdict.Collections {
		compared.add(c.Name, describeScope(c.Prefixes), count(c.Records), count(c.Differences))
	}
	compared.print(a.stdout)
	for _, reason := range verdict.Skipped {
		fmt.Fprintln(a.stderr, "not compared:", printable(reason))
	}
	if verdict.Equal {
		fmt.Fprintf(a.stdout, "Equal to %s: %s.\n", printable(verdict.Peer), describeTraffic(verdict.Traffic))
	}
}
