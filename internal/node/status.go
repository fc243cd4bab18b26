package node

import (
	"context"

	"github.com/dustin/go-humanize/english"

	"github.com/syncline/syncline/internal/store"
)

// Status is a node's state, read from its store alone, so that any process can report it.
type Status struct {
	Node string `json:"node"`
	// Serving says whether some process is running serve on the store.
	Serving bool `json:"serving"`
	// Problems is empty when nothing needs an operator.
	Problems    []Problem          `json:"problems"`
	Collections []CollectionStatus `json:"collections"`
	SourcesStatus
	FlowsStatus
	PeersStatus
	SinksStatus
	DiskStatus
}

// Problem is something that needs an operator.
type Problem struct {
	// Subject is what it concerns, such as "source river".
	Subject string `json:"subject"`
	Message string `json:"message"`
	// Advice says what to try next.
	Advice string `json:"advice,omitempty"`
}

// CollectionStatus counts a collection's contents.
type CollectionStatus struct {
	Name string `json:"name"`
	store.Stats
}

// Status reports on the node.
func (n *Node) Status(ctx context.Context) (*Status, error) {
	status := &Status{Node: n.Config.Node, Problems: []Problem{}, Collections: []CollectionStatus{}}
	for _, add := range []func(context.Context, *Status) error{
		n.servingStatus, n.diskStatus, n.collectionStatus, n.sourceStatus, n.flowStatus, n.peerStatus, n.sinkStatus,
	} {
		if err := add(ctx, status); err != nil {
			return nil, n.Config.Locate(err)
		}
	}
	return status, nil
}

func (n *Node) servingStatus(ctx context.Context, status *Status) (err error) {
	// Someone who may only read the data directory still gets the rest.
	if status.Serving, err = n.Serving(ctx); err != nil {
		status.Problems = append(status.Problems, Problem{Subject: "serve", Message: "cannot tell whether it is running: " + err.Error()})
	}
	return nil
}

func (n *Node) collectionStatus(ctx context.Context, status *Status) error {
	names, err := n.Store.Collections(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		var stats store.Stats
		err := n.Store.View(ctx, name, func(snap *store.Snapshot) error {
			stats = snap.Stats()
			return nil
		})
		if err != nil {
			status.Problems = append(status.Problems, Problem{Subject: "collection " + name, Message: err.Error()})
			continue
		}
		status.Collections = append(status.Collections, CollectionStatus{Name: name, Stats: stats})
		if stats.Conflicts > 0 {
			status.Problems = append(status.Problems, Problem{
				Subject: "collection " + name,
				Message: english.Plural(int(stats.Conflicts), "record is", "records are") + " in conflict",
				Advice:  "See the versions with: syncline conflicts " + name,
			})
		}
	}
	return nil
}
