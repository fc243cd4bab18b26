package hub

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// edgesCollection has a cursor for each edge, whose value is an edgeState. An edge is a
// token and a store, so stores that share a token acknowledge each for itself.
const (
	edgesCollection = "_edges"
	edgePrefix      = "edge/"
)

// edgeCursor takes the zero writer for an edge that has named no lineage.
func edgeCursor(tokenName string, writer record.Writer) string {
	if writer == 0 {
		return edgePrefix + tokenName
	}
	return edgePrefix + tokenName + "/" + writer.String()
}

// An edgeState is what is stored of one edge.
type edgeState struct {
	wire.Identity
	// Latest is the furthest that the edge's lineage has come.
	Latest record.Counter `json:"latest,omitzero"`
	// Issued is when the token was made, since another may take its name.
	Issued  time.Time `json:"issued,omitzero"`
	Address string    `json:"address"`
	At      time.Time `json:"at"`
	// WaitsUntil is when the reply that the edge waits on will end at the latest.
	WaitsUntil time.Time `json:"heldUntil,omitzero"`
	// Terms is the digest of the grant under which the edge last showed what it pulls.
	Terms string `json:"terms,omitempty"`
	// Discovers says that the edge pulls every collection that it may read.
	Discovers bool               `json:"discovers,omitempty"`
	Skew      feed.Skew          `json:"skew,omitzero"`
	Receipts  map[string]receipt `json:"receipts,omitempty"`
}

// A receipt is how far an edge has acknowledged a collection.
type receipt struct {
	feed.Reader
	// At is when the position last moved.
	At      time.Time `json:"at"`
	Refused int       `json:"refused,omitempty"`
}

func (v *edgeState) acknowledge(collection string, r receipt) {
	if v.Receipts == nil {
		v.Receipts = map[string]receipt{}
	}
	if before, ok := v.Receipts[collection]; ok && before.After.Seq == r.After.Seq {
		r.At = before.At
	}
	v.Receipts[collection] = r
}

// storeID abbreviates the edge's present writer. It is empty if that is unknown.
func (v *edgeState) storeID() string {
	if v.Latest.Writer == 0 {
		return ""
	}
	return v.Latest.Writer.String()[:8]
}

// edgesByToken has the stored states, by the name of their token.
type edgesByToken map[string][]edgeState

func loadEdges(ctx context.Context, st *store.Store) (edgesByToken, error) {
	edges := edgesByToken{}
	return edges, st.View(ctx, edgesCollection, func(snap *store.Snapshot) error {
		states, err := job.LoadAll[edgeState](snap, edgePrefix)
		for _, name := range slices.Sorted(maps.Keys(states)) {
			token, _, _ := strings.Cut(name, "/")
			edges[token] = append(edges[token], states[name])
		}
		return err
	})
}

// of returns the states of the edges that have used a token or, if none has, the zero state.
func (e edgesByToken) of(grant auth.Grant) (states []edgeState, synced bool) {
	states = slices.DeleteFunc(slices.Clone(e[grant.Name]), func(v edgeState) bool {
		return !v.Issued.IsZero() && !v.Issued.Equal(grant.CreatedAt)
	})
	if len(states) == 0 {
		return []edgeState{{}}, false
	}
	return states, true
}

// edgeName is the token's, with the store's id if the token has several.
func edgeName(grant auth.Grant, v edgeState, edges int) string {
	if edges == 1 || v.storeID() == "" {
		return grant.Name
	}
	return grant.Name + "/" + v.storeID()
}
