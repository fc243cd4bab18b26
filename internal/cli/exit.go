package cli

import (
	"errors"
	"fmt"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll"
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
	if _, ok := errors.AsType[*config.Error](err); ok {
		return exitUsage
	}
	return exitFailure
}

// badFlag makes err a mistake in the named flag, and passes nil through.
func badFlag(name string, err error) error {
	if err == nil {
		return nil
	}
	return withExitCode(exitUsage, fmt.Errorf("--%s: %w", name, err))
}
