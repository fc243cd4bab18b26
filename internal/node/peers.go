package node

import (
	"context"

	"github.com/syncline/syncline/internal/rest"
)

// PeersStatus is the peers' part of a Status.
type PeersStatus struct{}

func (n *Node) peerJobs() ([]job, error) { return nil, nil }

func (n *Node) peerRoutes() []rest.Feature { return nil }

func (n *Node) peerStatus(context.Context, *Status) error { return nil }
