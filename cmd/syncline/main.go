// Command syncline polls monitoring platforms, runs local flows over the
// readings, and syncs them with other nodes.
package main

import (
	"os"

	"github.com/syncline/syncline/internal/cli"
)

func main() { os.Exit(cli.Main()) }
