package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

func (a *app) recordCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:     "put COLLECTION ID JSON",
		Short:   "Write one record; - reads the JSON from stdin",
		Example: `  syncline put tariffs peak '{"price":0.31}'`,
		Args:    collectionArgs(3),
		RunE:    a.withNode(a.put),
	}, {
		Use:   "get COLLECTION ID",
		Short: "Print one record's data",
		Args:  collectionArgs(2),
		RunE:  a.withNode(a.get),
	}, a.deleteCommand()}
}

func (a *app) put(cmd *cobra.Command, n *node.Node, args []string) error {
	data, err := a.dataArgument(cmd.Context(), args[2], n.Store.Rules(args[0]))
	if err == nil {
		_, err = n.Store.Write(cmd.Context(), args[0], store.Change{ID: args[1], Data: data})
	}
	return err
}

// dataArgument parses a record's data, given in place or as - for stdin.
func (a *app) dataArgument(ctx context.Context, arg string, rules store.Rules) (record.Data, error) {
	if arg != "-" {
		return record.ParseData([]byte(arg))
	}
	const roomForIndentation = 4
	limit := int64(rules.MaxData) * roomForIndentation
	input := interruptible(ctx, a.stdin)
	defer input.Close()
	raw, err := io.ReadAll(io.LimitReader(input, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > limit {
		return nil, fmt.Errorf("%w: the collection's max_record is %d bytes", store.ErrTooLarge, rules.MaxData)
	}
	return record.ParseData(raw)
}

func (a *app) get(cmd *cobra.Command, n *node.Node, args []string) error {
	entry, err := n.Store.Get(cmd.Context(), args[0], args[1])
	if err != nil {
		return err
	}
	if !entry.Live() {
		return notFound(args[0], entry)
	}
	_, err = fmt.Fprintf(a.stdout, "%s\n", entry.Data())
	return err
}

// delete may be repeated, but fails on an id that never existed, which is
// more likely a typing mistake.
func (a *app) delete(cmd *cobra.Command, n *node.Node, args []string) error {
	entry, err := n.Store.Get(cmd.Context(), args[0], args[1])
	if err != nil {
		return err
	}
	if !entry.Exists() {
		return notFound(args[0], entry)
	}
	_, err = n.Store.Write(cmd.Context(), args[0], store.Change{ID: entry.ID})
	return err
}

func notFound(collection string, entry store.Entry) error {
	if entry.Exists() {
		return exitf(exitNotFound, "record %q of %s was deleted %s", entry.ID, collection, relative(entry.UpdatedAt()))
	}
	return exitf(exitNotFound, "%s has no record %q", collection, entry.ID)
}
