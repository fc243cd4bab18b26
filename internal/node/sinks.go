package node

import (
	"context"

	"github.com/syncline/syncline/internal/rest"
)

// SinksStatus is the sinks' part of a Status.
type SinksStatus struct{}

func (n *Node) sinkJobs() ([]job, error) { return nil, nil }

func (n *Node) sinkRoutes() []rest.Feature { return nil }

func (n *Node) sinkStatus(context.Context, *Status) error { return nil }
