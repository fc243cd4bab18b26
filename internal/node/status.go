package node

import (
	"context"

	"github.com/dustin/go-humanize/english"

	"github.com/syncline/syncline/internal/flow"
	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/hub"
	"github.com/syncline/syncline/internal/sink"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/upkeep/keep"
)

// Status is a node's state, read from its store alone, so that any process can report it.
type Status struct {
	Node string `json:"node"`
	// Serving says whether some process is running serve on the store.
	Serving bool `json:"serving"`
	// Problems is empty when nothing needs an operator.
	Problems    []Problem          `json:"problems"`
	Collections []CollectionStatus `json:"collections"`
	Sources     []poll.Status      `json:"sources"`
	Flows       []flow.Overview    `json:"flows"`
	// Locks lists the collections whose lock someone holds or waits for.
	Locks []LockStatus `json:"locks"`
	// Peers are the nodes that this one dials, and Edges those that dial it.
	Peers []peer.Status `json:"peers"`
	Edges []hub.Edge    `json:"edges"`
	Sinks []sink.Status `json:"sinks"`
	// Disk is zero for a store in PostgreSQL.
	Disk Disk          `json:"disk,omitzero"`
	Keep []keep.Report `json:"keep"`
}

// Problem is something that needs an operator.
type Problem struct {
	// Subject is what it concerns, such as "source river".
	Subject string `json:"subject"`
	Message string `json:"message"`
	// Advice says what to try next.
	Advice string `json:"advice,omitempty"`
}

func (status *Status) report(subject, message, advice string) {
	status.Problems = append(status.Problems, Problem{Subject: subject, Message: message, Advice: advice})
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
		status.report("serve", "cannot tell whether it is running: "+err.Error(), "")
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
			status.report("collection "+name, err.Error(), "")
			continue
		}
		status.Collections = append(status.Collections, CollectionStatus{Name: name, Stats: stats})
		if stats.Conflicts > 0 {
			status.report("collection "+name, english.Plural(int(stats.Conflicts), "record is", "records are")+" in conflict",
				"See the versions with: syncline conflicts "+name)
		}
	}
	return nil
}
