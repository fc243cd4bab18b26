package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/cli/progress"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/peer"
)

func (a *app) syncCommand() *cobra.Command {
	var flags linkFlags
	var follow, forget bool
	cmd := &cobra.Command{
		Use:   "sync [URL|PEER] [COLLECTION...]",
		Short: "Exchange changes with another node",
		Long: `Sync sends what the other node lacks and fetches what this one lacks, by default
of every collection that the token allows. The token is in SYNCLINE_TOKEN.
With no arguments it syncs with each configured peer.`,
		Example: `  SYNCLINE_TOKEN=... syncline sync https://hub.example:7380
  syncline sync https://hub.example:7380 readings --direction push --follow`,
		Args: linkArgs,
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			if forget {
				return forgetPeer(cmd.Context(), n, args)
			}
			peers, err := flags.peers(n, args)
			if err != nil {
				return withExitCode(exitUsage, err)
			}
			if follow {
				return followPeers(cmd.Context(), n, peers)
			}
			return eachLink(cmd.Context(), n, peers, func(link *peer.Link) error {
				report, err := a.transfer(cmd.Context(), link, link.Sync)
				if a.asJSON {
					err = errors.Join(err, a.printJSON(report))
				} else if err == nil {
					a.printSync(report)
				}
				return cmp.Or(err, incomplete(report))
			})
		}),
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&follow, "follow", false, "keep syncing, through any outage, until stopped")
	cmd.Flags().Var(
		&flags.heartbeat, "heartbeat",
		"how often an idle link is shown to be alive (default "+config.DefaultHeartbeat.String()+")",
	)
	cmd.Flags().BoolVar(&forget, "forget", false, "drop what this node knows of a peer that it no longer syncs with")
	atMostOneFlag(cmd, "follow", "forget", "json")
	return a.withJSON(cmd)
}

// eachLink goes on to the other peers when one fails.
func eachLink(ctx context.Context, n *node.Node, peers config.Named[config.Peer], use func(*peer.Link) error) error {
	var errs []error
	for name, p := range peers.All() {
		link, err := n.OpenLink(ctx, name, p)
		if err != nil {
			errs = append(errs, withExitCode(exitUsage, err))
			continue
		}
		if err := use(link); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", cmp.Or(name, p.URL), err))
		}
		link.Close()
	}
	return errors.Join(errs...)
}

func followPeers(ctx context.Context, n *node.Node, peers config.Named[config.Peer]) error {
	group, ctx := errgroup.WithContext(ctx)
	for i := range peers {
		group.Go(func() error {
			return eachLink(ctx, n, peers[i:i+1], func(link *peer.Link) error { return link.Follow(ctx) })
		})
	}
	return group.Wait()
}

func forgetPeer(ctx context.Context, n *node.Node, args []string) error {
	if len(args) != 1 {
		return exitf(exitUsage, "--forget takes one peer's name or URL")
	}
	found, err := peer.Forget(ctx, n.Store, args[0])
	if err == nil && !found {
		return exitf(exitNotFound, `this node knows no such peer; "syncline status" lists them`)
	}
	return err
}

// transfer shows the progress of a run that moves records, and then its warnings.
func (a *app) transfer(
	ctx context.Context, link *peer.Link, run func(context.Context) (*peer.Report, error),
) (*peer.Report, error) {
	stop := progress.Start(a.stderr, func() string {
		sent, received := link.Progress()
		return fmt.Sprintf("sent %s, received %s", count(sent), count(received))
	})
	report, err := run(ctx)
	stop()
	warnings := append(report.Skew.Warnings(), report.Denied...)
	for _, name := range slices.Sorted(maps.Keys(report.Stopped)) {
		warnings = append(warnings, node.StoppedMessage(name, report.Stopped[name]))
	}
	for _, c := range report.Collections {
		if c.Withheld.Count > 0 {
			warnings = append(warnings, node.WithheldMessage(c.Name, c.Withheld))
		}
		if pruned := c.PrunedHere; pruned.Records > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: could not send %s that this node has pruned, stored up to %s",
				c.Name, counted(pruned.Records, "record"), pruned.Through.Format(time.RFC3339)))
		}
		if !c.PrunedThere.IsZero() {
			warnings = append(
				warnings,
				fmt.Sprintf("%s: the peer could not send what it has pruned, of the records that it stored up to %s",
					c.Name, c.PrunedThere.Format(time.RFC3339)),
			)
		}
	}
	const mostNamed = 100
	for i, r := range report.Refused {
		if i == mostNamed {
			warnings = append(
				warnings, fmt.Sprintf("%s more were refused; --json names them all", count(len(report.Refused)-i)),
			)
			break
		}
		where := "by the peer"
		if r.Direction == config.Pull {
			where = "by this node"
		}
		warnings = append(warnings, fmt.Sprintf("%s %q was refused %s: %s", r.Collection, r.ID, where, r.Reason))
	}
	for _, warning := range warnings {
		fmt.Fprintln(a.stderr, printable(warning))
	}
	return report, err
}

func incomplete(report *peer.Report) error {
	switch {
	case len(report.Stopped) > 0:
		return exitf(exitProblems, "not every collection could be synced")
	case len(report.Refused) > 0:
		return exitf(exitProblems, "%s set aside, and will be tried again by the next sync",
			english.Plural(len(report.Refused), "record is", "records are"))
	case len(report.Denied) > 0:
		return exitf(exitProblems, "the token does not allow all that was asked for")
	}
	return nil
}

func (a *app) printSync(report *peer.Report) {
	moved := newTable("COLLECTION", "SENT", "RECEIVED", "PUSHES", "PULLS")
	for _, c := range report.Collections {
		moved.add(c.Name, count(c.Sent), count(c.Received), describeScope(c.Push), describeScope(c.Pull))
	}
	moved.print(a.stdout)
	fmt.Fprintf(a.stdout, "Synced with %s: %s.\n", printable(report.Peer), describeTraffic(report.Traffic))
}

func describeScope(scope auth.Scope) string {
	switch {
	case scope.Empty():
		return "nothing"
	case scope.Covers(auth.Everything()):
		return "all"
	}
	return strings.Join(scope, "*, ") + "*"
}

func describeTraffic(t peer.Traffic) string {
	return fmt.Sprintf("%s, %s up, %s down", counted(t.Requests, "request"),
		humanize.Bytes(uint64(t.BytesSent)), humanize.Bytes(uint64(t.BytesReceived)))
}
