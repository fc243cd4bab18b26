package cli

import "github.com/spf13/cobra"

func (a *app) conflictCommands() []*cobra.Command { return nil }
