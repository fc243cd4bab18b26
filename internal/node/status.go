package node

import (
	"context"
	"strings"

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

	// unreadable has the cause for each collection that has been reported as such.
	unreadable map[string]string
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

// reportUnreadable makes one problem of a collection, however many parts fail to read it.
func (status *Status) reportUnreadable(collection, cause string) {
	if status.unreadable[collection] == "" {
		status.unreadable[collection] = cause
		status.report(
			"collection "+collection, cause,
			"The other collections go on. See what to do with: syncline integrity "+collection,
		)
	}
}

// reportFailure tells of a part that cannot report, unless an unreadable collection explains that.
// A nil err is no failure.
func (status *Status) reportFailure(subject string, err error) {
	if err == nil {
		return
	}
	for _, cause := range status.unreadable {
		if strings.Contains(err.Error(), cause) {
			return
		}
	}
	status.report(subject, "cannot be reported on: "+err.Error(), "")
}

// CollectionStatus counts a collection's contents.
type CollectionStatus struct {
	Name string `json:"name"`
	store.Stats
}

// Status reports on the node. A part that cannot report is a problem. It fails
// only if the store cannot be reached at all.
func (n *Node) Status(ctx context.Context) (*Status, error) {
	status := &Status{
		Node:        n.Config.Node,
		Problems:    []Problem{},
		Collections: []CollectionStatus{},
		Sources:     []poll.Status{},
		Flows:       []flow.Overview{},
		Locks:       []LockStatus{},
		Peers:       []peer.Status{},
		Edges:       []hub.Edge{},
		Sinks:       []sink.Status{},
		Keep:        []keep.Report{},
		unreadable:  map[string]string{},
	}
	n.diskStatus(status)
	if err := n.collectionStatus(ctx, status); err != nil {
		return nil, err
	}
	serving, err := n.Serving(ctx)
	status.Serving = serving
	status.reportFailure("serve", err)
	n.keepStatus(ctx, status)
	n.sourceStatus(ctx, status)
	n.flowStatus(ctx, status)
	n.peerStatus(ctx, status)
	n.sinkStatus(ctx, status)
	return status, context.Cause(ctx)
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
			status.reportUnreadable(name, err.Error())
			continue
		}
		status.Collections = append(status.Collections, CollectionStatus{Name: name, Stats: stats})
		if stats.Conflicts > 0 {
			status.report(
				"collection "+name, english.Plural(int(stats.Conflicts), "record is", "records are")+" in conflict",
				"See the versions with: syncline conflicts "+name,
			)
		}
	}
	return nil
}
