package cli

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/cli/progress"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/upkeep/transfer"
)

func (a *app) exportCommand() *cobra.Command {
	var options transfer.ExportOptions
	var from, to, timezone string
	cmd := &cobra.Command{
		Use:   "export COLLECTION",
		Short: "Print records as NDJSON or CSV",
		Example: `  syncline export tariffs > tariffs.ndjson
  syncline export river --device dam-1 --from 2026-01-01 --to 2026-02-01 --format csv`,
		Args: collectionArgs(1),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			zone, err := timetext.LoadZone(timezone)
			if err != nil {
				return badFlag("timezone", err)
			}
			if options.From, err = timeBound(from, zone); err != nil {
				return badFlag("from", err)
			}
			if options.To, err = timeBound(to, zone); err != nil {
				return badFlag("to", err)
			}
			if to != "" && !options.From.Before(options.To) {
				return badFlag("to", errors.New("must be after --from; a date means the start of that day"))
			}
			return a.export(cmd.Context(), n, args[0], options)
		}),
	}
	flags := cmd.Flags()
	flags.Var(fileFormat{&options.Format}, "format", "the file's format (default ndjson)")
	flags.StringVar(&options.Prefix, "prefix", "", "only ids that start with `TEXT`")
	flags.StringArrayVar(&options.Devices, "device", nil, "only readings of this `DEVICE`; may be repeated")
	flags.StringVar(&from, "from", "", "only readings from this `TIME` on, or from this long ago, such as 7d")
	flags.StringVar(&to, "to", "", "only readings before this `TIME`")
	flags.StringVar(
		&timezone, "timezone", "", "the `ZONE` of --from and --to, if they name none (default for dates: UTC)",
	)
	flags.BoolVar(&options.Deleted, "deleted", false, "deleted records too")
	return cmd
}

func (a *app) export(ctx context.Context, n *node.Node, collection string, options transfer.ExportOptions) error {
	var done atomic.Int64
	options.Progress = done.Store
	stop := progress.Start(a.stderr, func() string { return "exported " + counted(done.Load(), "record") })
	written, err := transfer.Export(ctx, n.Store, collection, a.stdout, options)
	stop()
	if err != nil || written > 0 {
		return err
	}
	return a.noteIfUnwritten(ctx, n, collection)
}
