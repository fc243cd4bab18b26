package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
)

func (a *app) flowCommands() []*cobra.Command { return nil }

func printFlowStatus(io.Writer, *node.Status) {}
