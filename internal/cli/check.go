package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
)

// checkReport is the JSON form of check's answer.
type checkReport struct {
	File     string         `json:"file"`
	Valid    bool           `json:"valid"`
	Errors   []string       `json:"errors"`
	Warnings []node.Problem `json:"warnings"`
}

func (a *app) checkCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "check",
		Short: "Validate the configuration, without running anything",
		Args:  exactArgs(0),
		RunE: func(*cobra.Command, []string) error {
			report := checkReport{File: a.configFile(), Errors: []string{}, Warnings: []node.Problem{}}
			n, err := a.node()
			if err == nil {
				var warnings []node.Problem
				warnings, err = n.Check()
				report.Warnings = append(report.Warnings, warnings...)
			}
			report.Valid = err == nil
			if !report.Valid {
				report.Errors, err = strings.Split(err.Error(), "\n"), withExitCode(exitUsage, err)
			}
			if a.asJSON {
				return errors.Join(err, a.printJSON(report))
			}
			if report.Valid {
				a.printCheck(n, report.Warnings)
			}
			return err
		},
	})
}

func (a *app) printCheck(n *node.Node, warnings []node.Problem) {
	cfg := n.Config
	if cfg.File() == "" {
		fmt.Fprintln(
			a.stdout, "There is no syncline.yaml here, so the defaults apply. Draft one with: syncline init URL",
		)
		return
	}
	fmt.Fprintf(a.stdout, "%s is valid: %s, %s, %s, %s.\n", cfg.File(),
		counted(len(cfg.Sources), "source"), counted(len(cfg.Flows), "flow"),
		counted(len(cfg.Peers), "peer"), counted(len(cfg.Sinks), "sink"))
	printProblems(a.stdout, warnings)
}
