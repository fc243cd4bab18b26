package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
)

func (a *app) sinkCommands() []*cobra.Command { return nil }

func printSinkStatus(io.Writer, *node.Status) {}
