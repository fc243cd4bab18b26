package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/upkeep/transfer"
)

// What a dry run shows of each source before it only counts.
const (
	sampleDevices  = 3
	shownRequests  = 10
	shownRowsAside = 10
)

func (a *app) dryRun(
	ctx context.Context, n *node.Node, sources []*poll.Source, options poll.Options, sample bool,
) error {
	var errs []error
	for _, source := range sources {
		var requests, devices atomic.Int64
		options.Trace = func(request string) {
			if requests.Add(1) <= shownRequests {
				fmt.Fprintln(a.stderr, request)
			}
		}
		if sample {
			options.Part.Owns = func(string) bool { return devices.Add(1) <= sampleDevices }
		}
		errs = append(errs, a.rehearse(ctx, n, source.Name, options))
		if devices.Load() > sampleDevices {
			fmt.Fprintf(
				a.stderr, "That was %d of %s devices; choose others with --device, or all with --once.\n",
				sampleDevices, count(devices.Load()),
			)
		}
	}
	return errors.Join(errs...)
}

// rehearse polls into a scratch store, so that what it prints is exactly what a
// first real run would keep.
func (a *app) rehearse(ctx context.Context, n *node.Node, name string, options poll.Options) error {
	dir, err := os.MkdirTemp("", "syncline-dry-run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	cfg := *n.Config
	cfg.Data, cfg.Store = config.Path(dir), ""
	scratch, err := node.Open(&cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer scratch.Close()
	source, err := scratch.Source(name)
	if err != nil {
		return err
	}
	source.TokenStore = n.Store

	reports, pollErr := a.catchUp(ctx, []*poll.Source{source}, options)
	readings, err := transfer.Export(ctx, scratch.Store, source.Collection, a.stdout, transfer.ExportOptions{})
	if err != nil {
		return err
	}
	for rows, err := range source.ListAside(ctx) {
		if err != nil {
			return err
		}
		for _, row := range rows[:min(len(rows), shownRowsAside)] {
			fmt.Fprintf(a.stderr, "set aside: %s: %.200s\n", printable(row.Cause), printable(string(row.Row)))
		}
		break
	}
	fmt.Fprintf(a.stderr, "%s: %s from %s, %s set aside; nothing was stored\n",
		name, counted(readings, "reading"), counted(reports[0].Requests, "request"), counted(reports[0].Aside, "row"))
	return pollErr
}
