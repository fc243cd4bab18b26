package node

import (
	"context"

	"github.com/syncline/syncline/internal/rest"
)

// SourcesStatus is the sources' part of a Status.
type SourcesStatus struct{}

func (n *Node) sourceJobs() ([]job, error) { return nil, nil }

func (n *Node) sourceRoutes() []rest.Feature { return nil }

func (n *Node) sourceStatus(context.Context, *Status) error { return nil }
