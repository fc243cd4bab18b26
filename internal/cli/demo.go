package cli

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	loadresponse "github.com/syncline/syncline/examples/load-response"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	var address string
	var platformOnly bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See it all at work: a simulated platform, an edge with a flow, and a hub",
		Args:  exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := config.CheckAddress(address); err != nil {
				return badFlag("listen", err)
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			invitation := "In another terminal, try:\n"
			if _, err := exec.LookPath("syncline"); err != nil { // as under go run
				invitation += "  export PATH=" + shellQuoted(filepath.Dir(self)) + `:"$PATH"` + "\n"
			}
			if platformOnly {
				if !cmd.Flags().Changed("listen") {
					address = demo.PlatformAddress
				}
				return demo.Platform(cmd.Context(), address, invitation, a.stdout)
			}
			return demo.Run(cmd.Context(), demo.Options{
				Listen: address, Forecast: []string{self, "demo", "forecast"}, Invitation: invitation,
				Out: a.stdout, Log: a.log, Announce: a.announcePage,
			})
		},
	}
	cmd.Flags().StringVar(
		&address, "listen", config.DefaultAddress, "the `ADDR` of the edge, or of the platform if it runs alone",
	)
	cmd.Flags().BoolVar(
		&platformOnly, "platform", false,
		"serve only a simulated platform, on "+demo.PlatformAddress+", to try sources against",
	)
	// The flow's outside program is this binary, so that the demo needs nothing else.
	cmd.AddCommand(&cobra.Command{
		Use:    "forecast",
		Hidden: true,
		Args:   exactArgs(0),
		RunE:   func(*cobra.Command, []string) error { return loadresponse.Forecast(a.stdin, a.stdout) },
	})
	return cmd
}
