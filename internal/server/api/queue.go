package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
)

// queueCollection holds the batches that were answered with 202. Each target
// collection has a record there, its backlog, whose changes wake the workers.
// Jobs and their bodies are cursors, which leave no tombstone behind.
const queueCollection = "_queue"

// The limits of one collection's queue.
const (
	maxQueuedJobs  = 10_000
	maxQueuedBytes = 256 << 20
	keptOutcomes   = 10_000
	keptConflicts  = 1000 // ids in one outcome
)

// bodyPiece keeps each stored value small enough for a 32-bit gateway.
const bodyPiece = 1 << 20

// A backlog counts a collection's jobs, which are numbered from 1.
type backlog struct {
	Accepted int64 `json:"accepted"`
	Done     int64 `json:"done"`
	// Bytes sums the bodies that wait.
	Bytes int64 `json:"bytes"`
}

func backlogIn(entry store.Entry) (b backlog, err error) {
	if entry.Live() {
		err = json.Unmarshal(entry.Data(), &b)
	}
	return b, err
}

func changeBacklog(tx *store.Tx, collection string, change func(*backlog) error) error {
	entries, err := tx.Get(collection)
	if err != nil {
		return err
	}
	b, err := backlogIn(entries[0])
	if err != nil {
		return err
	}
	if err := change(&b); err != nil {
		return err
	}
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	_, err = tx.Write(store.Change{ID: collection, Data: record.Data(data)})
	return err
}

// A transaction is a queued batch and, once Applied or Refused is set, its outcome.
type transaction struct {
	// ID is the job's number and a random part, since a restored store gives
	// numbers out again.
	ID      string        `json:"id"`
	Token   string        `json:"token"`
	Applied *applied      `json:"applied,omitempty"`
	Refused *rest.Problem `json:"refused,omitempty"`
}

func jobCursor(collection string, number int64) string {
	return fmt.Sprintf("job/%s/%d", collection, number)
}

func bodyCursors(collection string, number int64) string {
	return fmt.Sprintf("body/%s/%d/", collection, number)
}

// loadJob returns the zero job for a cursor that is not set.
func loadJob(cursor func(string) ([]byte, error), name string) (j transaction, err error) {
	encoded, err := cursor(name)
	if encoded != nil {
		err = json.Unmarshal(encoded, &j)
	}
	return j, err
}

func (j transaction) save(tx *store.Tx, name string) error {
	encoded, err := json.Marshal(j)
	tx.SetCursor(name, encoded)
	return err
}

// enqueue stores a batch that has passed its checks. It takes no lock on the
// target collection, so it succeeds while that is busy.
func (s *Server) enqueue(ctx context.Context, collection, tokenName string, body []byte) (transaction, error) {
	j := transaction{Token: tokenName}
	if err := cmp.Or(s.store.Rules(collection).Writable(collection), s.store.Space().Admit(int64(len(body)))); err != nil {
		return j, err
	}
	err := s.store.Update(ctx, queueCollection, func(tx *store.Tx) error {
		return changeBacklog(tx, collection, func(b *backlog) error {
			b.Accepted++
			b.Bytes += int64(len(body))
			if b.Accepted-b.Done > maxQueuedJobs || b.Bytes > maxQueuedBytes {
				return rest.Errorf(http.StatusTooManyRequests, "the queue of %q is full: it holds %d batches or %d MiB",
					collection, maxQueuedJobs, maxQueuedBytes>>20)
			}
			for i, piece := range slices.Collect(slices.Chunk(body, bodyPiece)) {
				tx.SetCursor(fmt.Sprintf("%s%04d", bodyCursors(collection, b.Accepted), i), piece)
			}
			j.ID = fmt.Sprintf("%d-%s", b.Accepted, rand.Text())
			return j.save(tx, jobCursor(collection, b.Accepted))
		})
	})
	return j, err
}

func sendQueued(w http.ResponseWriter, r *rest.Request, j transaction) error {
	location := r.BaseURL + "/" + r.Collection + "/transactions/" + j.ID
	w.Header().Set("Location", location)
	w.Header().Set("Retry-After", "1")
	return rest.WriteJSON(w, http.StatusAccepted, map[string]string{"outcomeURI": location})
}

func (s *Server) getOutcome(w http.ResponseWriter, r *rest.Request) error {
	id := r.PathValue("job")
	digits, _, _ := strings.Cut(id, "-")
	number, _ := strconv.ParseInt(digits, 10, 64) // whatever a bad id gives, it is not that job's
	var j transaction
	err := s.store.View(r.Context(), queueCollection, func(snap *store.Snapshot) (err error) {
		j, err = loadJob(snap.Cursor, jobCursor(r.Collection, number))
		return err
	})
	switch {
	case err != nil:
		return err
	case j.ID != id, j.Token != r.Grant.Name && !r.Grant.Admin:
		return rest.Errorf(http.StatusNotFound,
			"this token has no such outcome; a collection keeps its latest %d, and it is safe to put the batch again", keptOutcomes)
	case j.Refused != nil:
		// The name may have passed to a narrower token since.
		j.Refused.Conflicts = slices.DeleteFunc(j.Refused.Conflicts, func(id string) bool { return !r.Scope.Contains(id) })
		return j.Refused
	case j.Applied != nil:
		return rest.WriteJSON(w, http.StatusOK, j.Applied)
	}
	return sendQueued(w, r, j)
}
