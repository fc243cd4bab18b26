package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/cli/progress"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
)

// integrityReport is the JSON form of integrity's answer.
type integrityReport struct {
	Sound    []node.CollectionStatus `json:"sound"`
	Problems []node.Problem          `json:"problems"`
}

func (a *app) integrityCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "integrity [COLLECTION...]",
		Short: "Read all stored data and report any damage, while the node runs",
		Long: `Checks the structure of each collection's file, that every record can be read and
is valid, and that the counts agree. Exits with 4 if something is damaged.`,
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, names []string) error {
			report, err := a.checkIntegrity(cmd.Context(), n, names)
			if err != nil {
				return err
			}
			if a.asJSON {
				err = a.printJSON(report)
			} else {
				a.printIntegrity(report)
			}
			if len(report.Problems) > 0 {
				return withExitCode(exitProblems, err)
			}
			return err
		}),
	})
}

func (a *app) checkIntegrity(ctx context.Context, n *node.Node, names []string) (*integrityReport, error) {
	all, err := n.Store.AllCollections(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(all) == 0:
		return nil, exitf(exitNotFound, "the node holds nothing to check; name the right one with --config or --data")
	case len(names) == 0:
		names = all
	}
	defer progress.Start(a.stderr, func() string { return "checking" })()
	report := &integrityReport{Sound: []node.CollectionStatus{}, Problems: []node.Problem{}}
	for _, name := range names {
		if !slices.Contains(all, name) {
			return nil, exitf(exitNotFound, "%w: %q", store.ErrNoCollection, name)
		}
		switch stats, err := n.Store.Check(ctx, name); {
		case errors.Is(err, store.ErrDamaged):
			report.Problems = append(
				report.Problems,
				node.Problem{Subject: "collection " + name, Message: err.Error(), Advice: a.repairAdvice(n, name)},
			)
		case err != nil:
			return nil, fmt.Errorf("check %s: %w", name, err)
		default:
			report.Sound = append(report.Sound, node.CollectionStatus{Name: name, Stats: stats})
		}
	}
	return report, nil
}

func (a *app) repairAdvice(n *node.Node, name string) string {
	advice := fmt.Sprintf("Stop serve and run: %s restore --replace BACKUP %s.", a.sameNode(), name)
	if n.Store.Shared() {
		return advice
	}
	then := "peers and sources then refill what they still have"
	if name == keyring.Collection {
		then = "every token must then be made anew"
	} else if record.IsSystem(name) {
		then = "the node then starts its notes afresh"
	}
	return fmt.Sprintf(
		"%s With no backup, stop serve and move %s* elsewhere; %s.", advice,
		filepath.Join(string(n.Config.Data), sqlite.FileName(name)), then,
	)
}

func (a *app) printIntegrity(report *integrityReport) {
	var names []string
	var records int64
	for _, c := range report.Sound {
		if !record.IsSystem(c.Name) {
			names, records = append(names, c.Name), records+c.Records
		}
	}
	if len(report.Problems) == 0 {
		fmt.Fprintf(
			a.stdout, "No damage found: %s in %s.\n", counted(records, "record"), counted(len(names), "collection"),
		)
		return
	}
	fmt.Fprintf(a.stdout, "%s damaged:\n", english.Plural(len(report.Problems), "collection is", "collections are"))
	printProblems(a.stdout, report.Problems)
	if len(names) > 0 {
		fmt.Fprintf(a.stdout, "Sound: %s\n", strings.Join(names, ", "))
	}
}
