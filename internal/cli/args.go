package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/store"
)

// exactArgs is cobra.ExactArgs with a message that shows the usage.
func exactArgs(count int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != count {
			return fmt.Errorf("got %d of %d arguments; usage: %s", len(args), count, cmd.UseLine())
		}
		return nil
	}
}

// collectionArgs is exactArgs where the first argument names a collection.
func collectionArgs(count int) cobra.PositionalArgs {
	return cobra.MatchAll(exactArgs(count), func(_ *cobra.Command, args []string) error { return store.CheckName(args[0]) })
}

// jsonFlag adds the --json flag of a report.
func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
}
