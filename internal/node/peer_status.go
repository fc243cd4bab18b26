package node

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/hub"
)

// PeersStatus is the peers' part of a Status.
type PeersStatus struct {
	// Peers are the nodes that this one dials, and Edges those that dial it.
	Peers []peer.Status `json:"peers"`
	Edges []hub.Edge    `json:"edges"`
}

func (n *Node) configuredPeers() (configured []peer.Settings) {
	for name, p := range n.Config.Peers.All() {
		configured = append(configured, n.peerSettings(name, p))
	}
	return configured
}

func (n *Node) peerStatus(ctx context.Context, status *Status) (err error) {
	if status.Peers, err = peer.Statuses(ctx, n.Store, n.configuredPeers(), time.Now()); err != nil {
		return err
	}
	if status.Edges, err = hub.Edges(ctx, n.Store, n.Tokens, time.Now()); err != nil {
		return err
	}
	for _, p := range status.Peers {
		status.Problems = append(status.Problems, peerProblems(p)...)
	}
	for _, edge := range status.Edges {
		status.Problems = append(status.Problems, edgeProblems(edge)...)
	}
	return nil
}

func peerProblems(p peer.Status) []Problem {
	subject := "peer " + p.Name
	problems := skewProblems(subject, p.Skew)
	add := func(message, advice string) {
		problems = append(problems, Problem{Subject: subject, Message: message, Advice: advice})
	}
	if p.Refused > 0 {
		first := p.Refusals[0]
		add(fmt.Sprintf("%s set aside, such as %s %q: %s", english.Plural(p.Refused, "record is", "records are"), first.Collection, first.ID, first.Reason),
			"They are tried again, and arrive once the limit is raised or the record is changed.")
	}
	// What went wrong in a sync by hand was told to whoever ran it.
	if !p.Configured {
		return problems
	}
	if p.Error != "" {
		add("cannot sync: "+p.Error, "Changes are kept, and are sent once the link works again.")
	}
	for _, reason := range p.Denied {
		add(reason, "Ask for a token that allows it, or take it out of the peer's collections.")
	}
	for _, c := range p.Collections {
		if c.Withheld.Count > 0 {
			add(WithheldMessage(c.Name, c.Withheld), "Ask for a wider token or, if they are meant to stay here, give the collection a prefix under the peer.")
		}
	}
	return problems
}

// WithheldMessage tells of changes that a token kept from being pushed.
func WithheldMessage(collection string, w feed.Withheld) string {
	return fmt.Sprintf("%s to %s stayed here, as the token may not write ids such as %q", english.Plural(w.Count, "change", ""), collection, w.Last)
}

func edgeProblems(edge hub.Edge) []Problem {
	subject := "edge " + edge.Name
	problems := skewProblems(subject, edge.Skew)
	for _, c := range edge.Collections {
		if c.Refused > 0 {
			problems = append(problems, Problem{
				Subject: subject,
				Message: fmt.Sprintf("could not store %s of %s", english.Plural(c.Refused, "record", ""), c.Name),
				Advice:  "syncline status on the edge names them.",
			})
		}
	}
	return problems
}

func skewProblems(subject string, skew feed.Skew) (problems []Problem) {
	for _, warning := range skew.Warnings() {
		problems = append(problems, Problem{Subject: subject, Message: warning, Advice: "Nothing is lost, but a wrong clock can decide which side of a conflict is shown."})
	}
	return problems
}
