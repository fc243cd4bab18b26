package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/version"
)

// versionReport is the JSON form of version's answer.
type versionReport struct {
	Version  string `json:"version"`
	Format   int    `json:"format"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (a *app) versionCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "version",
		Short: "Print the release and the newest data format that it reads",
		Args:  exactArgs(0),
		RunE: func(*cobra.Command, []string) error {
			report := versionReport{
				version.String(),
				store.FormatVersion,
				runtime.Version(),
				runtime.GOOS + "/" + runtime.GOARCH,
			}
			if a.asJSON {
				return a.printJSON(report)
			}
			_, err := fmt.Fprintf(
				a.stdout, "syncline %s (data format %d, %s, %s)\n", report.Version, report.Format, report.Go,
				report.Platform,
			)
			return err
		},
	})
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the configuration, for editors",
		Long: `Prints the JSON Schema of the configuration. Save it as syncline.schema.json, and
start syncline.yaml with this line to get completion and help in an editor:

  # yaml-language-server: $schema=syncline.schema.json`,
		Args: exactArgs(0),
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprint(a.stdout, config.Schema)
			return err
		},
	}
}
