package hub

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/store"
)

// An Edge is what a hub knows of one store that uses a token.
type Edge struct {
	// Name is the token's, followed by /STORE if several stores have used it.
	Name    string `json:"name"`
	Token   string `json:"token"`
	Node    string `json:"node,omitempty"`
	Version string `json:"version,omitempty"`
	Address string `json:"address,omitempty"`
	// LastContact is zero for a token that has never synced.
	LastContact time.Time `json:"lastContact,omitzero"`
	// Following says that the edge is waiting for changes on an open connection.
	Following bool      `json:"following"`
	Skew      feed.Skew `json:"skew,omitzero"`
	// Collections lists those that the edge pulls.
	Collections []Progress `json:"collections"`
}

// Progress is how far an edge has come in one collection.
type Progress struct {
	Name string `json:"name"`
	// Acknowledged is the position up to which the edge has stored all that it is due.
	Acknowledged   store.Position `json:"acknowledged"`
	AcknowledgedAt time.Time      `json:"acknowledgedAt,omitzero"`
	feed.Backlog
	// Refused counts the records that the edge was sent and could not store.
	Refused int `json:"refused,omitempty"`
	// Error says why the backlog is unknown.
	Error string `json:"error,omitempty"`
}

// Edges reports on each store that has synced, and on each token that is yet to and
// is no admin's. It reads only what is stored, so any process may call it.
func Edges(ctx context.Context, st *store.Store, tokens *keyring.Keyring, now time.Time) ([]Edge, error) {
	grants, err := tokens.List(ctx)
	if err != nil {
		return nil, err
	}
	collections, err := st.Collections(ctx)
	if err != nil {
		return nil, err
	}
	byToken, err := loadEdges(ctx, st)
	if err != nil {
		return nil, err
	}
	edges := []Edge{}
	readers, progress := map[string][]feed.Reader{}, map[string][]*Progress{}
	for _, grant := range grants {
		states, synced := byToken.of(grant)
		if !synced && (grant.Admin || grant.Monitor) {
			continue
		}
		for _, v := range states {
			v.complete(grant, collections)
			edge := Edge{
				Name: edgeName(
					grant, v, len(states),
				),
				Token:       grant.Name,
				Node:        v.Node,
				Version:     v.Software,
				Address:     v.Address,
				LastContact: v.At,
				Following: now.Before(
					v.WaitsUntil,
				),
				Skew:        v.Skew.At(now),
				Collections: make([]Progress, len(v.Receipts)),
			}
			for i, name := range slices.Sorted(maps.Keys(v.Receipts)) {
				r := v.Receipts[name]
				edge.Collections[i] = Progress{
					Name:           name,
					Acknowledged:   r.After,
					AcknowledgedAt: r.At,
					Refused:        r.Refused,
				}
				readers[name] = append(readers[name], r.Reader)
				progress[name] = append(progress[name], &edge.Collections[i])
			}
			edges = append(edges, edge)
		}
	}
	for name := range readers {
		err := st.View(ctx, name, func(snap *store.Snapshot) error {
			backlogs, err := feed.Backlogs(snap, readers[name]...)
			for i, backlog := range backlogs {
				progress[name][i].Backlog = backlog
			}
			return err
		})
		if feed.IsCollectionFault(ctx, err) {
			for _, p := range progress[name] {
				p.Error = job.Brief(err)
			}
		} else if err != nil {
			return nil, err
		}
	}
	return edges, nil
}

// complete limits the receipts to the token's present grant, and adds the
// collections that the edge will pull once it hears of them.
func (v *edgeState) complete(grant auth.Grant, collections []string) {
	maps.DeleteFunc(v.Receipts, func(name string, _ receipt) bool { return grant.Readable(name).Empty() })
	if !v.Discovers && !v.At.IsZero() {
		return
	}
	for _, name := range collections {
		if _, known := v.Receipts[name]; !known {
			if scope := grant.Readable(name); !scope.Empty() {
				v.acknowledge(name, receipt{Reader: feed.Reader{Filter: feed.Filter{Scope: scope}}})
			}
		}
	}
}
