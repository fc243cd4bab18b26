package node

import (
	"slices"

	"github.com/syncline/syncline/internal/rest"
)

func (n *Node) apiJobs() ([]job, error) { return nil, nil }

func (n *Node) routes() []rest.Feature {
	return slices.Concat(n.sourceRoutes(), n.pollingRoutes(), n.flowRoutes(), n.peerRoutes(), n.sinkRoutes())
}
