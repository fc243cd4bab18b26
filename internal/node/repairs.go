package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/source/poll/control"
	"github.com/syncline/syncline/internal/source/repair"
)

// CheckReloaded refuses a repair under a mapping that a running serve has yet to take up.
func (n *Node) CheckReloaded(ctx context.Context, source *poll.Source) error {
	inForce, err := source.MappingInForce(ctx)
	if err != nil || inForce {
		return err
	}
	serving, err := n.Serving(ctx)
	if err == nil && serving {
		return fmt.Errorf("serve still polls %q with the mapping that it had before this configuration: "+
			"reload it (systemctl reload syncline, or SIGHUP), and run this again", source.Name)
	}
	return err
}

// Delete deletes many records. A device without a prefix is looked for under that
// of the collection's source.
func (n *Node) Delete(ctx context.Context, c repair.Collection, selection repair.Selection,
	prefixGiven bool,
) (repair.Deleted, error) {
	var sources []*poll.Source
	var prefixes []string
	for _, name := range n.Config.Sources.Names() {
		source, err := n.Source(name)
		if err != nil {
			return repair.Deleted{}, err
		} else if source.Collection == c.Name {
			sources, prefixes = append(sources, source), append(prefixes, source.Prefix)
		}
	}
	if !prefixGiven && len(prefixes) > 1 {
		return repair.Deleted{}, fmt.Errorf(
			"%w: several sources write to %s, so say whose device it is with --prefix, one of %q",
			control.ErrInvalid, c.Name, slices.Sorted(slices.Values(prefixes)))
	} else if !prefixGiven && len(prefixes) == 1 {
		selection.Prefix = prefixes[0]
	}
	deleted, err := c.Delete(ctx, selection)
	for _, source := range sources {
		if !c.DryRun {
			err = errors.Join(err, source.Recount(ctx))
		}
	}
	return deleted, err
}
