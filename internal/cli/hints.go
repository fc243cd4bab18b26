package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/node"
)

// noteIfUnwritten points out what may be a mistyped name. It is no failure: a
// collection that nothing has been written to yet is empty.
func (a *app) noteIfUnwritten(ctx context.Context, n *node.Node, collection string) error {
	names, err := n.Store.Collections(ctx)
	if err == nil && !slices.Contains(names, collection) {
		fmt.Fprintf(
			a.stderr, "Nothing has been written to %s in %s; syncline status lists the collections.\n", collection,
			storeName(n),
		)
	}
	return err
}

func storeName(n *node.Node) string {
	if n.Store.Shared() {
		return "the configured store"
	}
	return string(n.Config.Data)
}

// sameNode starts a shell command that works on the node that this one does.
func (a *app) sameNode() string {
	command := "syncline"
	for _, flag := range [][2]string{{"config", a.configPath}, {"data", a.dataDir}} {
		if flag[1] != "" {
			command += fmt.Sprintf(" --%s %s", flag[0], shellQuoted(flag[1]))
		}
	}
	return command
}

func shellQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
