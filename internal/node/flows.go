package node

import (
	"context"

	"github.com/syncline/syncline/internal/rest"
)

// FlowsStatus is the flows' part of a Status.
type FlowsStatus struct{}

func (n *Node) flowJobs() ([]job, error) { return nil, nil }

func (n *Node) flowRoutes() []rest.Feature { return nil }

func (n *Node) flowStatus(context.Context, *Status) error { return nil }
