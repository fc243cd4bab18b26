package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
)

func (a *app) pollCommands() []*cobra.Command { return nil }

func printSourceStatus(io.Writer, *node.Status) {}
