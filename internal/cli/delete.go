package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/source/repair"
)

// deleteFlags choose many records.
type deleteFlags struct {
	repairFlags
	device, prefix, from, to string
}

func (a *app) deleteCommand() *cobra.Command {
	var flags deleteFlags
	cmd := &cobra.Command{
		Use:   "delete COLLECTION [ID]",
		Short: "Delete one record or many, here and on every node that syncs them",
		Example: `  syncline delete tariffs peak
  syncline delete river --device dam-1 --from 2026-03-01 --to 2026-03-08 --dry-run
  syncline delete readings --prefix gw-7/`,
		Args: cobra.MatchAll(argsBetween(1, 2), checkDeleteArgs),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			if len(args) == 2 {
				return a.delete(cmd, n, args)
			}
			return a.deleteMany(cmd, n, args[0], flags)
		}),
	}
	cmd.Flags().StringVar(&flags.device, "device", "", "the readings of the device with this `NAME`")
	cmd.Flags().StringVar(&flags.prefix, "prefix", "",
		"the records whose ids start with `TEXT`; with --device, what comes before its name")
	cmd.Flags().StringVar(&flags.from, "from", "",
		"only readings from this `TIME` on, or from this long ago; a time without a zone is UTC")
	cmd.Flags().StringVar(&flags.to, "to", "", "only readings before this `TIME`")
	flags.add(cmd)
	flagsNeed(cmd, []string{"from", "to", "dry-run", "json"}, "device", "prefix")
	return cmd
}

func checkDeleteArgs(cmd *cobra.Command, args []string) error {
	many := givenFlags(cmd, []string{"device", "prefix"})
	switch {
	case len(args) == 1 && len(many) == 0:
		return errors.New("missing ID; to delete many records, give --device or --prefix")
	case len(args) == 2 && len(many) > 0:
		return fmt.Errorf("an ID and --%s cannot be combined", many[0])
	case len(many) == 1 && many[0] == "prefix" && cmd.Flag("prefix").Value.String() == "":
		return errors.New("--prefix is empty, which would delete every record")
	}
	// An unset variable in a script must not widen the range.
	for _, name := range givenFlags(cmd, []string{"from", "to"}) {
		if cmd.Flag(name).Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return record.CheckCollection(args[0])
}

func (f *deleteFlags) selection(cmd *cobra.Command) (s repair.Selection, err error) {
	s.Prefix = f.prefix
	if cmd.Flags().Changed("device") {
		s.Device = &f.device
	}
	s.From, err = timeBound(f.from, time.UTC)
	if err != nil {
		return s, badFlag("from", err)
	}
	s.To, err = timeBound(f.to, time.UTC)
	if err != nil {
		return s, badFlag("to", err)
	}
	if f.to != "" && !s.To.After(s.From) {
		return s, badFlag("to", errors.New("must be after --from"))
	}
	return s, nil
}

func (a *app) deleteMany(cmd *cobra.Command, n *node.Node, collection string, flags deleteFlags) error {
	selection, err := flags.selection(cmd)
	if err != nil {
		return err
	}
	target := repair.Collection{Store: n.Store, Name: collection, DryRun: flags.dryRun}
	deleted, err := n.Delete(cmd.Context(), target, selection, cmd.Flags().Changed("prefix"))
	if err != nil {
		return orderError(err)
	}
	sentence := fmt.Sprintf("%s: %s deleted, from %q to %q.",
		collection, counted(deleted.Records, "record"), deleted.First, deleted.Last)
	if deleted.Records == 0 {
		sentence = collection + ": no record matches. If the ids have a prefix before the device, give --prefix too."
	}
	return a.printRepair(flags.repairFlags, deleted, sentence)
}
