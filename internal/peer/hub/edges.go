package hub

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/store"
)

// An Edge is what a hub knows of one store that holds a token.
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
	roll, err := loadRoll(ctx, st)
	if err != nil {
		return nil, err
	}
	edges := []Edge{}
	readers, counts := map[string][]feed.Reader{}, map[string][]*feed.Backlog{}
	for _, grant := range grants {
		visits, visited := roll.of(grant)
		if !visited && (grant.Admin || grant.Monitor) {
			continue
		}
		for _, v := range visits {
			v.complete(grant, collections)
			edge := Edge{
				Name: edgeName(grant, v, len(visits)), Token: grant.Name, Node: v.Node, Version: v.Software, Address: v.Address, LastContact: v.At,
				Following: now.Before(v.HeldUntil), Skew: v.Skew.At(now), Collections: make([]Progress, len(v.Receipts)),
			}
			for i, name := range slices.Sorted(maps.Keys(v.Receipts)) {
				r := v.Receipts[name]
				edge.Collections[i] = Progress{Name: name, Acknowledged: r.After, AcknowledgedAt: r.At, Refused: r.Refused}
				readers[name], counts[name] = append(readers[name], r.Reader), append(counts[name], &edge.Collections[i].Backlog)
			}
			edges = append(edges, edge)
		}
	}
	for name := range readers {
		backlogs, err := feed.Backlogs(ctx, st, name, readers[name])
		if err != nil {
			return nil, err
		}
		for i, backlog := range backlogs {
			*counts[name][i] = backlog
		}
	}
	return edges, nil
}

// complete holds the receipts to the token's present grant, and adds the
// collections that the edge will pull once it hears of them.
func (v *visit) complete(grant auth.Grant, collections []string) {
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
