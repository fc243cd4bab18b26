package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/cli/progress"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/sink"
)

func (a *app) sinkCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sink", Short: "Deliver to other systems now, replay, and deal with refused records"}
	cmd.AddCommand(
		a.sinkDeliverCommand(), a.sinkReplayCommand(), a.sinkAsideCommand(), a.sinkRetryCommand(),
		a.sinkDismissCommand(),
	)
	return cmd
}

// withSink adapts a command whose first argument names a sink.
func (a *app) withSink(
	run func(ctx context.Context, s *sink.Sink, args []string) error,
) func(*cobra.Command, []string) error {
	return a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
		s, err := n.Sink(args[0])
		if err == nil {
			err = run(cmd.Context(), s, args[1:])
		}
		if errors.Is(err, job.ErrNotAside) {
			return withExitCode(exitNotFound, err)
		}
		return err
	})
}

func (a *app) sinkDeliverCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "deliver [SINK...]",
		Short: "Deliver what is pending, then exit",
		Long: `Deliver what is pending, then exit. If serve is running a sink, wait for it.

Exits with 1 if a destination fails, and with 4 if records are set aside.`,
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, names []string) (err error) {
			if len(names) == 0 {
				names = n.Config.Sinks.Names()
			}
			if len(names) == 0 {
				return exitf(exitUsage, "the configuration has no sinks")
			}
			sinks := make([]*sink.Sink, len(names))
			for i, name := range names {
				sinks[i], err = n.Sink(name)
				if err != nil {
					return err
				}
				settings, _ := n.Config.Sinks.Get(name)
				if err := a.noteIfUnwritten(cmd.Context(), n, cmp.Or(settings.Collection, name)); err != nil {
					return err
				}
			}
			return a.deliver(cmd.Context(), func() error { return nil }, sinks...)
		}),
	})
}

func (a *app) sinkReplayCommand() *cobra.Command {
	var since string
	cmd := &cobra.Command{
		Use:   "replay SINK",
		Short: "Deliver the collection again, as after a mistake in the mapping",
		Args:  exactArgs(1),
		RunE: a.withSink(func(ctx context.Context, s *sink.Sink, _ []string) error {
			from, err := timeBound(since, s.Times.Zone)
			if err != nil {
				return exitf(exitUsage, "--since takes a duration such as 7d, or a time: %w", err)
			}
			return a.deliver(ctx, func() error { return s.Replay(ctx, from) }, s)
		}),
	}
	cmd.Flags().StringVar(
		&since, "since", "", "only what this node stored since `TIME`, or within a duration such as 7d",
	)
	return a.withJSON(cmd)
}

// deliver gives an order, and then flushes the sinks side by side, so that one
// that is down delays no other.
func (a *app) deliver(ctx context.Context, order func() error, sinks ...*sink.Sink) error {
	before, err := sinkStatuses(ctx, sinks)
	if err == nil {
		err = order()
	}
	if err != nil {
		return err
	}
	stop := progress.Start(a.stderr, func() string {
		var waiting int64
		now, _ := sinkStatuses(ctx, sinks) // a store that fails is reported below
		for _, status := range now {
			waiting += status.Backlog
		}
		return count(waiting) + " waiting"
	})
	failures := make([]error, len(sinks))
	var running sync.WaitGroup
	for i, s := range sinks {
		running.Go(func() {
			waiting := func() {
				fmt.Fprintf(
					a.stderr, "Waiting for the process that runs %s, with the configuration that it has loaded.\n",
					s.Name,
				)
			}
			if err := s.Flush(ctx, waiting); err != nil {
				failures[i] = fmt.Errorf("sink %s: %s", s.Name, printable(err.Error()))
			}
		})
	}
	running.Wait()
	stop()
	after, err := sinkStatuses(context.WithoutCancel(ctx), sinks)
	if err == nil {
		err = a.printDelivery(before, after)
	}
	return cmp.Or(errors.Join(failures...), err)
}

func (a *app) printDelivery(before, after []sink.Status) (err error) {
	for i, now := range after {
		if !a.asJSON {
			fmt.Fprintf(a.stdout, "%s: %s delivered, %s waiting, %s set aside.\n", now.Name,
				counted(now.Delivered-before[i].Delivered, "record"), count(now.Backlog), count(now.SetAside))
		}
		if now.SetAside > 0 {
			err = errors.Join(
				err, exitf(exitProblems, "records are set aside; see why with: syncline sink aside %s", now.Name),
			)
		}
	}
	if a.asJSON {
		return errors.Join(a.printJSON(after), err)
	}
	return err
}

func sinkStatuses(ctx context.Context, sinks []*sink.Sink) (statuses []sink.Status, err error) {
	statuses = make([]sink.Status, len(sinks))
	for i, s := range sinks {
		statuses[i], err = s.Status(ctx)
		if err != nil {
			return nil, err
		}
	}
	return statuses, nil
}
