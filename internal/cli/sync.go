package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
)

func (a *app) syncCommands() []*cobra.Command { return nil }

func printPeerStatus(io.Writer, *node.Status) {}
