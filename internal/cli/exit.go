package cli

import (
	"errors"
	"fmt"

	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/flow"
	"github.com/syncline/syncline/internal/sink"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/store/conflict"
)

// Exit codes, which scripts rely on.
const (
	exitFailure  = 1
	exitUsage    = 2 // a mistake in the arguments or the configuration
	exitNotFound = 3
	exitProblems = 4 // the command worked, and found something wrong
)

type exitError struct {
	code int
	err  error
}

// withExitCode chooses the exit code of a failure. With a nil err nothing is printed.
func withExitCode(code int, err error) error { return &exitError{code: code, err: err} }

// exitf is fmt.Errorf with an exit code.
func exitf(code int, format string, args ...any) error {
	return withExitCode(code, fmt.Errorf(format, args...))
}

func (e *exitError) Unwrap() error { return e.err }

func (e *exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func exitCode(err error) int {
	if unknown, ok := errors.AsType[*poll.UnknownSourceError](err); ok && unknown.Name != "" {
		return exitNotFound
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	for _, unknown := range []error{flow.ErrNotFound, sink.ErrUnknown, conflict.ErrNoRecord, keyring.ErrUnknownName} {
		if errors.Is(err, unknown) {
			return exitNotFound
		}
	}
	if _, ok := errors.AsType[*config.Error](err); ok || errors.Is(err, conflict.ErrBadChoice) {
		return exitUsage
	}
	return exitFailure
}

// badFlag makes err a mistake in the named flag, and passes nil through.
func badFlag(name string, err error) error {
	if err == nil {
		return nil
	}
	return exitf(exitUsage, "--%s: %w", name, err)
}
