package cli

import "github.com/spf13/cobra"

func (a *app) demoCommands() []*cobra.Command { return nil }
