package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// edgesCollection has a cursor for each edge, which holds a visit. An edge is a
// token and a store, so stores that share a token acknowledge each for itself.
const (
	edgesCollection = "_edges"
	visitPrefix     = "edge/"
)

// visitCursor takes the zero writer for an edge that has named no lineage.
func visitCursor(tokenName string, writer record.Writer) string {
	if writer == 0 {
		return visitPrefix + tokenName
	}
	return visitPrefix + tokenName + "/" + writer.String()
}

// A visit is what is stored of one edge.
type visit struct {
	wire.Identity
	// Latest is the furthest that the edge's lineage has come.
	Latest record.Counter `json:"latest,omitzero"`
	// Issued is when the token was made, since another may take its name.
	Issued  time.Time `json:"issued,omitzero"`
	Address string    `json:"address"`
	At      time.Time `json:"at"`
	// HeldUntil is when the reply that the edge waits on will end at the latest.
	HeldUntil time.Time `json:"heldUntil,omitzero"`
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

func (v *visit) acknowledge(collection string, r receipt) {
	if v.Receipts == nil {
		v.Receipts = map[string]receipt{}
	}
	if before, ok := v.Receipts[collection]; ok && before.After.Seq == r.After.Seq {
		r.At = before.At
	}
	v.Receipts[collection] = r
}

func decodeVisit(cursor string, stored []byte) (v visit, err error) {
	if stored != nil {
		if err := json.Unmarshal(stored, &v); err != nil {
			return v, fmt.Errorf("the record of edge %q is damaged: %w", strings.TrimPrefix(cursor, visitPrefix), err)
		}
	}
	return v, nil
}

// storeID abbreviates the edge's present writer. It is empty if that is unknown.
func (v *visit) storeID() string {
	if v.Latest.Writer == 0 {
		return ""
	}
	return v.Latest.Writer.String()[:8]
}

// A roll holds the stored visits, by the name of their token.
type roll map[string][]visit

func loadRoll(ctx context.Context, st *store.Store) (roll, error) {
	visits := roll{}
	return visits, st.View(ctx, edgesCollection, func(snap *store.Snapshot) error {
		for cursor, err := range snap.Cursors(store.Range{Prefix: visitPrefix}) {
			if err != nil {
				return err
			}
			v, err := decodeVisit(cursor.Name, cursor.Value)
			if err != nil {
				return err
			}
			name, _, _ := strings.Cut(strings.TrimPrefix(cursor.Name, visitPrefix), "/")
			visits[name] = append(visits[name], v)
		}
		return nil
	})
}

// of returns the visits that were made with a token or, if none was, the zero visit.
func (r roll) of(grant auth.Grant) (visits []visit, visited bool) {
	visits = slices.DeleteFunc(slices.Clone(r[grant.Name]), func(v visit) bool {
		return !v.Issued.IsZero() && !v.Issued.Equal(grant.CreatedAt)
	})
	if len(visits) == 0 {
		return []visit{{}}, false
	}
	return visits, true
}

// edgeName is the token's, with the store's id if the token has several.
func edgeName(grant auth.Grant, v visit, edges int) string {
	if edges == 1 || v.storeID() == "" {
		return grant.Name
	}
	return grant.Name + "/" + v.storeID()
}
