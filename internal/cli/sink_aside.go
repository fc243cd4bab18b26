package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/sink"
)

func (a *app) sinkAsideCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "aside SINK",
		Short: "List the records that are set aside, with the reasons",
		Args:  exactArgs(1),
		RunE: a.withSink(func(ctx context.Context, s *sink.Sink, _ []string) error {
			const pageSize = 5000
			page, err := s.Aside(ctx, "", pageSize)
			if err == nil && len(page) == 0 && !a.asJSON {
				fmt.Fprintln(a.stdout, "Nothing is set aside.")
			}
			for err == nil && len(page) > 0 {
				lines, list := a.jsonLines(), newTable("ID", "SET ASIDE", "REASON")
				for _, record := range page {
					if !a.asJSON {
						list.add(record.ID, relative(record.At), record.Reason)
					} else if err := lines.Encode(record); err != nil {
						return err
					}
				}
				list.print(a.stdout)
				page, err = s.Aside(ctx, page[len(page)-1].ID, pageSize)
			}
			return err
		}),
	})
}

func (a *app) sinkRetryCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "retry SINK [ID...]",
		Short: "Send records that are set aside again; by default all of them",
		Args:  argsFrom(1),
		RunE: a.withSink(func(ctx context.Context, s *sink.Sink, ids []string) error {
			return a.deliver(ctx, func() error {
				_, err := s.Retry(ctx, ids...)
				return err
			}, s)
		}),
	})
}

func (a *app) sinkDismissCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "dismiss SINK [ID...]",
		Short: "Give up on records that are set aside; they stay in the collection",
		Args: cobra.MatchAll(argsFrom(1), func(_ *cobra.Command, args []string) error {
			if all == (len(args) > 1) {
				return errors.New("give either ids or --all")
			}
			return nil
		}),
		RunE: a.withSink(func(ctx context.Context, s *sink.Sink, ids []string) error {
			dismissed, err := s.Dismiss(ctx, ids...)
			if err == nil {
				fmt.Fprintf(a.stdout, "Dismissed %s.\n", counted(dismissed, "record"))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "dismiss every record that is set aside")
	return cmd
}
