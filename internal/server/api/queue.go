package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
)

// queueCollection holds the batches that were answered with 202. Each target
// collection has a record there, its backlog, whose changes wake the workers.
// Batches and their bodies are cursors, which leave no tombstone behind.
const queueCollection = "_queue"

// The limits of one collection's queue.
const (
	maxQueued      = 10_000
	maxQueuedBytes = 256 << 20
	keptOutcomes   = 10_000
	keptConflicts  = 1000 // ids in one outcome
)

// bodyPiece keeps each stored value small enough for a 32-bit gateway.
const bodyPiece = 1 << 20

// A backlog counts a collection's batches, which are numbered from 1.
type backlog struct {
	Accepted int64 `json:"accepted"`
	Done     int64 `json:"done"`
	// Bytes sums the bodies that wait.
	Bytes int64 `json:"bytes"`
}

func (s *Server) backlog(collection string) job.Orders[backlog] {
	return job.Orders[backlog]{Store: s.store, Collection: queueCollection, ID: collection}
}

// A transaction is a queued batch and, once Applied or Refused is set, its outcome.
type transaction struct {
	// ID is the batch's number and a random part, since a restored store gives
	// numbers out again.
	ID      string        `json:"id"`
	Token   string        `json:"token"`
	Applied *applied      `json:"applied,omitempty"`
	Refused *rest.Problem `json:"refused,omitempty"`
}

func batchCursor(collection string, number int64) string {
	return fmt.Sprintf("job/%s/%d", collection, number)
}

func bodyCursors(collection string, number int64) string {
	return fmt.Sprintf("body/%s/%d/", collection, number)
}

// enqueue stores a batch that has passed its checks. It takes no lock on the
// target collection, so it succeeds while that is busy.
func (s *Server) enqueue(ctx context.Context, collection, tokenName string, body []byte) (transaction, error) {
	t := transaction{Token: tokenName}
	err := cmp.Or(s.store.Rules(collection).Writable(collection), s.store.Space().Admit(int64(len(body))))
	if err != nil {
		return t, err
	}
	err = s.backlog(collection).Give(ctx, func(tx *store.Tx, b *backlog) error {
		b.Accepted++
		b.Bytes += int64(len(body))
		if b.Accepted-b.Done > maxQueued || b.Bytes > maxQueuedBytes {
			return rest.Errorf(http.StatusTooManyRequests, "the queue of %q is full: it holds %d batches or %d MiB",
				collection, maxQueued, maxQueuedBytes>>20)
		}
		for i, piece := range slices.Collect(slices.Chunk(body, bodyPiece)) {
			tx.SetCursor(fmt.Sprintf("%s%04d", bodyCursors(collection, b.Accepted), i), piece)
		}
		t.ID = fmt.Sprintf("%d-%s", b.Accepted, rand.Text())
		return job.Save(tx, batchCursor(collection, b.Accepted), t)
	})
	return t, err
}

func sendQueued(w http.ResponseWriter, r *rest.Request, t transaction) error {
	location := r.BaseURL + "/" + r.Collection + "/transactions/" + t.ID
	w.Header().Set("Location", location)
	w.Header().Set("Retry-After", "1")
	return rest.WriteJSON(w, http.StatusAccepted, map[string]string{"outcomeURI": location})
}

func (s *Server) getOutcome(w http.ResponseWriter, r *rest.Request) error {
	id := r.PathValue("job")
	digits, _, _ := strings.Cut(id, "-")
	number, _ := strconv.ParseInt(digits, 10, 64) // A bad id matches no batch below.
	t, err := job.Fetch[transaction](r.Context(), s.store, queueCollection, batchCursor(r.Collection, number))
	switch {
	case err != nil:
		return err
	case t.ID != id, t.Token != r.Grant.Name && !r.Grant.Admin:
		return rest.Errorf(
			http.StatusNotFound,
			"this token has no such outcome; a collection keeps its latest %d, and it is safe to put the batch again",
			keptOutcomes,
		)
	case t.Refused != nil:
		// The name may have passed to a narrower token since.
		t.Refused.Conflicts = slices.DeleteFunc(
			t.Refused.Conflicts, func(id string) bool { return !r.Scope.Contains(id) },
		)
		return t.Refused
	case t.Applied != nil:
		return rest.WriteJSON(w, http.StatusOK, t.Applied)
	}
	return sendQueued(w, r, t)
}
