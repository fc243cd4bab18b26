package node

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/hub"
)

func (n *Node) configuredPeers() (configured []peer.Settings) {
	for name, p := range n.Config.Peers.All() {
		configured = append(configured, n.peerSettings(name, p))
	}
	return configured
}

func (n *Node) peerStatus(ctx context.Context, status *Status) {
	peers, err := peer.Statuses(ctx, n.Store, n.configuredPeers(), time.Now())
	status.Peers = append(status.Peers, peers...)
	for _, p := range peers {
		status.reportPeer(p)
	}
	status.reportFailure("peers", err)

	edges, err := hub.Edges(ctx, n.Store, n.Tokens, time.Now())
	status.Edges = append(status.Edges, edges...)
	for _, edge := range edges {
		status.reportEdge(edge)
	}
	status.reportFailure("edges", err)
}

func (status *Status) reportPeer(p peer.Status) {
	subject := "peer " + p.Name
	status.reportSkew(subject, p.Skew)
	if len(p.Refusals) > 0 {
		first := p.Refusals[0]
		status.report(
			subject,
			fmt.Sprintf(
				"%s set aside, such as %s %q: %s", english.Plural(p.Refused, "record is", "records are"),
				first.Collection, first.ID, first.Reason,
			),
			"They are tried again, and arrive once the limit is raised or the record is changed.",
		)
	}
	// What went wrong in a sync by hand was told to whoever ran it.
	if !p.Configured {
		return
	}
	if p.Error != "" {
		status.report(subject, "cannot sync: "+p.Error, "Changes are kept, and are sent once the link works again.")
	}
	for _, name := range slices.Sorted(maps.Keys(p.Stopped)) {
		if status.unreadable[name] == "" {
			status.report(
				subject, StoppedMessage(name, p.Stopped[name]),
				"The other collections go on. This one resumes once the cause is mended.",
			)
		}
	}
	for _, reason := range p.Denied {
		status.report(subject, reason, "Ask for a token that allows it, or take it out of the peer's collections.")
	}
	for _, c := range p.Collections {
		if c.Withheld.Count > 0 {
			status.report(
				subject,
				WithheldMessage(c.Name, c.Withheld),
				"Ask for a wider token or, if they are meant to stay here, give the collection a prefix under the peer.",
			)
		}
	}
}

// StoppedMessage tells of a collection that a link leaves out.
func StoppedMessage(collection, reason string) string {
	return fmt.Sprintf("collection %s is not synced: %s", collection, reason)
}

// WithheldMessage tells of changes that a token kept from being pushed.
func WithheldMessage(collection string, w feed.Withheld) string {
	return fmt.Sprintf(
		"%s to %s stayed here, as the token may not write ids such as %q", english.Plural(w.Count, "change", ""),
		collection, w.Last,
	)
}

func (status *Status) reportEdge(edge hub.Edge) {
	subject := "edge " + edge.Name
	status.reportSkew(subject, edge.Skew)
	for _, c := range edge.Collections {
		if c.Error != "" {
			status.reportUnreadable(c.Name, c.Error)
		}
		if c.Refused > 0 {
			status.report(
				subject, fmt.Sprintf("could not store %s of %s", english.Plural(c.Refused, "record", ""), c.Name),
				"syncline status on the edge names them.",
			)
		}
	}
}

func (status *Status) reportSkew(subject string, skew feed.Skew) {
	for _, warning := range skew.Warnings() {
		status.report(
			subject, warning, "Nothing is lost, but a wrong clock can decide which side of a conflict is shown.",
		)
	}
}
