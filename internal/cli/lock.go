package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/filelock"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
)

// Exit codes of lock, beside the command's own. They are those of sysexits.h and of shells.
const (
	exitLockTimeout = 75
	exitCannotRun   = 127
	exitSignalled   = 128
)

func (a *app) lockCommand() *cobra.Command {
	var reads, writes []string
	var timeout config.Duration
	modes := map[string]filelock.Mode{}
	cmd := &cobra.Command{
		Use:   "lock (--read C | --write C)... -- COMMAND [ARG...]",
		Short: "Run a command under collections' locks",
		Long: `Run a command under collections' locks, which are granted first come, first served.
Syncline commands inside it use the same locks. The exit code is the command's,
or 75 if the wait timed out.`,
		Example: `  syncline lock --read readings -- sqlite3 -readonly syncline-data/readings.db 'SELECT count(*) FROM records'
  syncline lock --write counters --timeout 10s -- ./increment.sh`,
		Args: func(cmd *cobra.Command, args []string) error {
			for _, name := range reads {
				modes[name] = filelock.Read
			}
			for _, name := range writes {
				modes[name] = filelock.Write
			}
			if len(modes) == 0 || len(args) == 0 {
				return fmt.Errorf("name a collection and a command; usage: %s", cmd.UseLine())
			}
			return checkCollections(slices.Sorted(maps.Keys(modes)))
		},
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			waiting := cmd.Context()
			if cmd.Flags().Changed("timeout") {
				var cancel func()
				waiting, cancel = context.WithTimeoutCause(
					waiting, timeout.Std(), exitf(exitLockTimeout, "timed out after %s", timeout),
				)
				defer cancel()
			}
			child, err := a.childCommand(args)
			if err != nil {
				return err
			}
			for _, name := range slices.Sorted(maps.Keys(modes)) {
				lock, err := a.lockCollection(waiting, n, name, modes[name])
				if err != nil {
					return err
				}
				defer lock.Release()
				if err := lock.PassTo(child); err != nil {
					return err
				}
			}
			return runChild(cmd.Context(), child)
		}),
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringSliceVar(
		&reads, "read", nil, "share the lock of collection `C` with other readers; may be repeated",
	)
	cmd.Flags().StringSliceVar(&writes, "write", nil, "have collection `C` alone; may be repeated")
	cmd.Flags().Var(&timeout, "timeout", "give up after waiting this long; 0 does not wait (default: no limit)")
	return cmd
}

// childCommand prepares a command whose own syncline commands get this one's --data and --config.
func (a *app) childCommand(args []string) (*exec.Cmd, error) {
	child := exec.Command(args[0], args[1:]...)
	child.Stdin, child.Stdout, child.Stderr, child.Env = a.stdin, a.stdout, a.stderr, child.Environ()
	for variable, path := range map[string]string{"SYNCLINE_DATA": a.dataDir, "SYNCLINE_CONFIG": a.configPath} {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		if path != "" {
			child.Env = append(child.Env, variable+"="+absolute)
		}
	}
	return child, nil
}

// lockCollection says whom it waits for, if the wait is long enough to wonder about.
func (a *app) lockCollection(
	ctx context.Context, n *node.Node, collection string, mode filelock.Mode,
) (*filelock.Lock, error) {
	path, err := n.LockPath(collection)
	if err != nil {
		return nil, err
	}
	notice := time.AfterFunc(2*time.Second, func() {
		states, _ := filelock.Inspect(path) // the notice does without the holders
		a.log.Info("waiting for a lock", "collection", collection, "holders", states[path].Holders.String())
	})
	defer notice.Stop()
	return filelock.Acquire(ctx, path, mode)
}

// runChild passes signals on to the command, and its exit code back.
func runChild(ctx context.Context, child *exec.Cmd) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := child.Start(); err != nil {
		return withExitCode(exitCannotRun, err)
	}
	exited := make(chan error)
	go func() { exited <- child.Wait() }()
	for {
		select {
		case received := <-signals:
			_ = child.Process.Signal(received) // it may have exited
		case err := <-exited:
			exit, ok := errors.AsType[*exec.ExitError](err)
			if !ok {
				return err
			}
			if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return withExitCode(exitSignalled+int(status.Signal()), nil)
			}
			return withExitCode(exit.ExitCode(), nil)
		}
	}
}
