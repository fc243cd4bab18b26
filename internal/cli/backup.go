package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/cli/progress"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/upkeep/backup"
)

func (a *app) backupCommand() *cobra.Command {
	var verify bool
	report := func(manifest *backup.Manifest, headline string) (err error) {
		if a.asJSON {
			err = a.printJSON(manifest)
		} else {
			fmt.Fprintf(a.stdout, "%s: %s.\n", headline, describeBackup(manifest))
		}
		if err == nil && len(manifest.Lacks) > 0 {
			err = exitf(exitProblems, "%sSee what to do with: %s integrity", describeLacks(manifest), a.sameNode())
		}
		return err
	}
	create := a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
		source, stop := a.backupNode(n)
		manifest, err := source.Create(cmd.Context(), args[0])
		stop()
		if errors.Is(err, store.ErrDamaged) {
			return fmt.Errorf("%w\nSee what to do with: %s integrity", err, a.sameNode())
		} else if err != nil {
			return err
		}
		return report(manifest, "Backed up to "+args[0])
	})
	cmd := &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy all of the node's data to a new directory, while it runs",
		Long: `Copies records, cursors, tokens and the TLS key to DIR, which must be new or
empty. The node may go on running. The configuration file is not included.`,
		Example: "  syncline backup /mnt/backups/$(date +%F)",
		Args:    exactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !verify {
				return create(cmd, args)
			}
			manifest, err := backup.Verify(cmd.Context(), args[0])
			if errors.Is(err, store.ErrDamaged) {
				return withExitCode(exitProblems, err)
			} else if err != nil {
				return err
			}
			if len(manifest.Lacks) > 0 {
				return report(manifest, args[0]+" is unchanged")
			}
			return report(manifest, args[0]+" is complete and unchanged")
		},
	}
	cmd.Flags().BoolVar(&verify, "verify", false, "check the backup in DIR instead of making one")
	return a.withJSON(cmd)
}

func (a *app) restoreCommand() *cobra.Command {
	var request backup.Request
	cmd := &cobra.Command{
		Use:   "restore DIR [COLLECTION...]",
		Short: "Put a backup, or some of its collections, in place",
		Long: `Puts the backup in DIR into this node's store. Stop serve first.

Peers notice the restore and send again what it lacks. Tokens that were revoked
or created since the backup stay so, if the data that is replaced knows of them.`,
		Args: argsFrom(1),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			request.From, request.Collections = args[0], args[1:]
			if err := n.Gate.EnterAlone(cmd.Context()); err != nil {
				return err
			}
			target, stop := a.backupNode(n)
			outcome, err := target.Restore(cmd.Context(), request)
			stop()
			switch {
			case errors.Is(err, backup.ErrOccupied):
				return fmt.Errorf(
					"%w; add --replace to restore over it, which keeps it aside in %s", err, n.Config.Data,
				)
			case errors.Is(err, store.ErrNoCollection):
				return withExitCode(exitNotFound, err)
			case err != nil:
				return err
			case a.asJSON:
				return a.printJSON(outcome)
			}
			a.printRestore(outcome)
			return nil
		}),
	}
	cmd.Flags().BoolVar(
		&request.Replace, "replace", false, "restore over the data that the node holds, keeping that aside",
	)
	return a.withJSON(cmd)
}

func (a *app) printRestore(outcome *backup.Outcome) {
	fmt.Fprintf(a.stdout, "Restored %s.\n%s", describeBackup(outcome.Manifest), describeLacks(outcome.Manifest))
	if outcome.Replaced != "" {
		fmt.Fprintf(
			a.stdout, "What the node held before is in %s; remove it when you no longer need it.\n", outcome.Replaced,
		)
	}
	list := func(title string, tokens []string) {
		if len(tokens) > 0 {
			fmt.Fprintf(a.stdout, "%s: %s\n", title, printable(strings.Join(tokens, ", ")))
		}
	}
	list("Tokens revoked since the backup, which stay revoked", outcome.Tokens.Revoked)
	list("Tokens created since the backup, which stay valid", outcome.Tokens.Created)
	list("Tokens that do not belong with the backup, and are no longer valid", outcome.Tokens.Dropped)
	list(
		"Nothing here says which tokens were revoked since the backup. These are valid, so revoke any that should not be",
		outcome.Unconfirmed,
	)
}

// backupNode shows the progress of copying until stop is called.
func (a *app) backupNode(n *node.Node) (_ backup.Node, stop func()) {
	var copied atomic.Int64
	stop = progress.Start(a.stderr, func() string {
		if copied.Load() == 0 {
			return "copying"
		}
		return "copied " + counted(copied.Load(), "record")
	})
	return backup.Node{
		Name: n.Config.Node, Store: n.Store, Data: string(n.Config.Data),
		Copied: func(records int) { copied.Add(int64(records)) },
	}, stop
}

func describeLacks(manifest *backup.Manifest) (lines string) {
	for _, name := range slices.Sorted(maps.Keys(manifest.Lacks)) {
		line := fmt.Sprintf("The backup lacks %s, which could not be read: %s", name, manifest.Lacks[name])
		lines += printable(line) + "\n"
	}
	return lines
}

func describeBackup(manifest *backup.Manifest) string {
	var collections int
	var records, bytes int64
	for _, c := range manifest.Collections {
		bytes += c.Bytes
		if !record.IsSystem(c.Name) {
			collections, records = collections+1, records+c.Records
		}
	}
	return fmt.Sprintf(
		"%s in %s (%s) of node %s, as of %s", counted(records, "record"), counted(collections, "collection"),
		humanize.IBytes(uint64(bytes)), printable(manifest.Node), manifest.StartedAt.Format(time.RFC3339),
	)
}
