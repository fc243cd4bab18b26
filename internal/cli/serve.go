package cli

import (
	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
)

func (a *app) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run sources, flows, peers, sinks and the API until stopped",
		Args:  exactArgs(0),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, _ []string) error {
			return n.Serve(cmd.Context())
		}),
	}
}
