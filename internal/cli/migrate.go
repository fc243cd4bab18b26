package cli

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/cli/progress"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/gate"
)

func (a *app) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate",
		Short: "Copy the data directory into the PostgreSQL store that the configuration names",
		Long: `Copies every collection in the data directory into the configured PostgreSQL
store, with versions, cursors and tokens, so that edges go on where they were.

Stop serve, add "store: postgres://..." to the configuration, run this, and start
serve again. The files are left as they are. If it is interrupted, run it again.`,
		Args: exactArgs(0),
		RunE: a.withNode(a.migrate),
	}
}

func (a *app) migrate(cmd *cobra.Command, n *node.Node, _ []string) error {
	if n.Config.Store == "" {
		return exitf(exitUsage, `the configuration names no store to move to: add "store: postgres://..."`)
	}
	backend, entry := gate.Files(string(n.Config.Data))
	files := store.New(backend, store.Options{})
	defer files.Close()
	if names, err := files.AllCollections(cmd.Context()); err != nil {
		return err
	} else if len(names) == 0 {
		return fmt.Errorf("%s holds no collections; name the data directory with --data", n.Config.Data)
	}
	// What another process wrote next would be left behind.
	if err := entry.EnterAlone(cmd.Context()); err != nil {
		return err
	}
	names, err := files.AllCollections(cmd.Context())
	if err != nil {
		return err
	}
	copied, err := a.copyCollections(cmd.Context(), n.Store, files, names)
	if err == nil {
		fmt.Fprintf(a.stdout, "Copied %s from %s to PostgreSQL.\n", counted(copied, "record"), n.Config.Data)
	}
	return err
}

// copyCollections copies between stores, and returns how many users' records it moved.
func (a *app) copyCollections(ctx context.Context, to, from *store.Store, names []string) (int64, error) {
	var copied atomic.Int64
	defer progress.Start(a.stderr, func() string { return "copied " + counted(copied.Load(), "record") })()
	for _, name := range names {
		err := from.CopyTo(ctx, to, name, func(rows int) {
			if !record.IsSystem(name) {
				copied.Add(int64(rows))
			}
		})
		if err != nil {
			return 0, fmt.Errorf("copy %s: %w", name, err)
		}
	}
	return copied.Load(), nil
}
