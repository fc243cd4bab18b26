package node

import "github.com/syncline/syncline/internal/rest"

func (n *Node) sourceWarnings() []Problem { return nil }

func (n *Node) pollingRoutes() []rest.Feature { return nil }
