package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/transfer"
)

func (a *app) transferCommands() []*cobra.Command {
	return []*cobra.Command{a.importCommand(), a.exportCommand()}
}

// fileFormat is the --format flag of import and export.
type fileFormat struct{ into *transfer.Format }

func (f fileFormat) String() string { return string(*f.into) }
func (fileFormat) Type() string     { return "ndjson|csv" }

func (f fileFormat) Set(text string) error {
	switch strings.ToLower(text) {
	case "ndjson", "jsonl", "json":
		*f.into = transfer.NDJSON
	case "csv":
		*f.into = transfer.CSV
	default:
		return errors.New("use ndjson or csv")
	}
	return nil
}

// badFlag makes err a mistake in the named flag, and passes nil through.
func badFlag(name string, err error) error {
	if err == nil {
		return nil
	}
	return withExitCode(exitUsage, fmt.Errorf("--%s: %w", name, err))
}

// counted prints a number with its noun: "1 row", "2,500 rows".
func counted[T ~int | ~int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return count(n) + " " + noun + "s"
}
