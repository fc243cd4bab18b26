// Package cli is the command line. Results go to stdout; progress and logs go to stderr.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/syncline/syncline/internal/version"
)

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	// The first signal asks for a graceful stop; a second one kills.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	cmd, err := a.rootCommand().ExecuteContextC(ctx)
	err = errors.Join(err, a.close())
	if err == nil {
		return 0
	}
	if message := err.Error(); message != "" {
		fmt.Fprintln(a.stderr, "syncline:", message)
	}
	if !a.started {
		fmt.Fprintf(a.stderr, "See: %s --help\n", cmd.CommandPath())
		return exitUsage
	}
	return exitCode(err)
}

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "syncline",
		Short: "Poll monitoring platforms, run flows over the readings, and sync them",
		Long: `Syncline polls monitoring platforms, runs local flows over the readings, syncs
them with other nodes and delivers them to your systems.

To see it all at work, with no set-up: syncline demo`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.startLog(); err != nil {
				return err
			}
			if cmd.Name() == cobra.ShellCompRequestCmd {
				a.addCompletions(cmd.Root())
			}
			a.started = true
			return nil
		},
	}
	a.addGlobalFlags(root)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(refuseUnknownSubcommands(cmd))
		}
	}
	group(
		"Run a node", a.demoCommand(), a.initCommand(), a.checkCommand(), a.serveCommand(), a.statusCommand(),
		a.loginCommand(),
	)
	group("Records", append(a.recordCommands(), a.importCommand(), a.exportCommand())...)
	group("Polling", a.pollCommand(), a.devicesCommand(), a.asideCommand(), a.missingCommand(), a.pollNowCommand(),
		a.refetchCommand(), a.priorityCommand(),
		a.deviceCommand(), a.mappingCommand(), a.simulateCommand())
	group("Flows", a.flowCommand(), a.lockCommand())
	group("Sync", a.syncCommand(), a.verifyCommand(), a.conflictsCommand(), a.resolveCommand(), a.tokenCommand())
	group("Sinks", a.sinkCommand())
	group(
		"Care of data", a.backupCommand(), a.restoreCommand(), a.integrityCommand(), a.pruneCommand(),
		a.migrateCommand(),
	)
	root.AddCommand(a.versionCommand(), a.schemaCommand())
	hideZeroDefaults(root)
	return root
}

// hideZeroDefaults keeps "(default 0s)" out of the help of durations, where
// zero only means that the flag was not given.
func hideZeroDefaults(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.DefValue == "0s" {
			flag.DefValue = ""
		}
	})
	for _, sub := range cmd.Commands() {
		hideZeroDefaults(sub)
	}
}

// refuseUnknownSubcommands makes a mistyped subcommand fail, where cobra would
// print the help and succeed.
func refuseUnknownSubcommands(cmd *cobra.Command) *cobra.Command {
	if !cmd.Runnable() {
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	return cmd
}
