package cli

import (
	"cmp"
	"io"
	"strings"

	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/hub"
)

func printPeerStatus(w io.Writer, status *node.Status) {
	peers := newTable("PEER", "STATE", "LAST SUCCESS", "TO SEND", "SET ASIDE")
	for _, p := range status.Peers {
		state := describeConnection(p.Following)
		if p.Error != "" {
			state = "failing"
		}
		peers.add(p.Name, state, relative(p.LastSuccess), describeBacklog(p.Backlog), count(p.Refused))
	}
	peers.section(w)

	edges := newTable("EDGE", "STATE", "LAST CONTACT", "VERSION", "YET TO RECEIVE")
	for _, edge := range status.Edges {
		edges.add(edge.Name, describeConnection(edge.Following), relative(edge.LastContact), cmp.Or(edge.Version, "-"), describeLack(edge))
	}
	edges.section(w)
}

func describeConnection(following bool) string {
	if following {
		return "following"
	}
	return "not connected"
}

func describeBacklog(b feed.Backlog) string {
	if b.AtMost {
		return "up to " + count(b.Records)
	}
	return count(b.Records)
}

func describeLack(edge hub.Edge) string {
	var parts []string
	for _, c := range edge.Collections {
		if c.Records += int64(c.Refused); c.Records > 0 {
			parts = append(parts, describeBacklog(c.Backlog)+" of "+c.Name)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}
