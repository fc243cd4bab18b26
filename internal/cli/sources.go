package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll"
)

// withSource adapts a command whose first argument names a source.
func (a *app) withSource(
	run func(ctx context.Context, source *poll.Source) error,
) func(*cobra.Command, []string) error {
	return a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
		source, err := n.Source(args[0])
		if err != nil {
			return withExitCode(exitUsage, err)
		}
		return run(cmd.Context(), source)
	})
}

func (a *app) devicesCommand() *cobra.Command {
	var failing bool
	var state device.State
	cmd := &cobra.Command{
		Use:   "devices SOURCE",
		Short: "Show each device's newest reading, next query and last error",
		Args:  exactArgs(1),
		RunE: a.withSource(func(ctx context.Context, source *poll.Source) error {
			if state != "" && !slices.Contains(device.States, state) {
				return exitf(exitUsage, "--state must be one of %v", device.States)
			}
			survey, err := source.Survey(ctx)
			if err != nil {
				return err
			}
			devices := []poll.DeviceStatus{}
			for _, name := range survey.Names {
				if d := survey.Device(name); (!failing || d.Failure.Error != "") && (state == "" || d.State == state) {
					devices = append(devices, d)
				}
			}
			if a.asJSON {
				return a.printJSON(devices)
			}
			printDevices(a.stdout, devices)
			return nil
		}),
	}
	cmd.Flags().StringVar((*string)(&state), "state", "",
		"only those in a `STATE`: online, late, silent, unreachable, waiting or retired")
	cmd.Flags().BoolVar(&failing, "failing", false, "only those whose queries fail")
	return a.withJSON(cmd)
}

func printDevices(w io.Writer, devices []poll.DeviceStatus) {
	t := newTable("DEVICE", "STATE", "NEWEST READING", "PERIOD", "PRIORITY", "NEXT QUERY", "WHY", "ERROR")
	for _, d := range devices {
		name, period := deviceName(d.Device), "-"
		if d.Period > 0 {
			period = config.Duration(time.Duration(d.Period * float64(time.Second)).Round(time.Second)).String()
		}
		t.add(
			name, string(d.State), relative(d.Newest), period, string(d.Priority), relative(d.NextQuery), d.Why,
			d.Failure.Error,
		)
	}
	t.print(w)
}

// deviceName gives a name to the one device of a source without a list.
func deviceName(name string) string { return cmp.Or(name, "(all)") }

func (a *app) asideCommand() *cobra.Command {
	var retry, drop bool
	var ids []string
	cmd := &cobra.Command{
		Use:   "aside SOURCE",
		Short: "Print the rows that a source could not store, each with the cause",
		Args:  exactArgs(1),
		RunE: a.withSource(func(ctx context.Context, source *poll.Source) error {
			if !retry && !drop {
				return a.printAside(ctx, source, ids)
			}
			revise, outcome := source.RetryAside, "stored"
			if drop {
				revise, outcome = source.DropAside, "dropped"
			}
			if retry {
				if err := a.opened.CheckReloaded(ctx, source); err != nil {
					return err
				}
			}
			rows, err := revise(ctx, ids...)
			fmt.Fprintln(a.stdout, counted(rows, "row"), outcome)
			return err
		}),
	}
	cmd.Flags().BoolVar(
		&retry, "retry", false, "read them again with the present configuration, and store those that now fit",
	)
	cmd.Flags().BoolVar(&drop, "drop", false, "forget them")
	cmd.Flags().StringArrayVar(&ids, "id", nil, "only the row with this `ID`; may be repeated")
	atMostOneFlag(cmd, "retry", "drop")
	return cmd
}

func (a *app) printAside(ctx context.Context, source *poll.Source, ids []string) error {
	lines := a.jsonLines()
	for rows, err := range source.ListAside(ctx, ids...) {
		for i := 0; err == nil && i < len(rows); i++ {
			err = lines.Encode(rows[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
