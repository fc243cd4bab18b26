// Package hub is the end of a link that is dialled. It needs nothing from one
// request to the next, so any process on a store can answer any edge.
package hub

import (
	"cmp"
	_ "embed"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/peer/checksum"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/logwait"
)

//go:embed openapi.yaml
var openAPI []byte

// Options configure a Hub. Only Store and Tokens are required.
type Options struct {
	Store  *store.Store
	Tokens *keyring.Keyring
	// Waiter wakes waiting replies; pass it to share it with the API.
	Waiter   *logwait.Waiter
	Identity wire.Identity
	Log      *slog.Logger
}

// A Hub answers other nodes. Close it after the server that it is mounted on.
type Hub struct {
	Options
	recorder *recorder
	catalog  *catalog
	// However many edges return at once, decoding bounds the bytes of the pushed batches
	// that are being decoded, and paging the number of batches being built.
	decoding, paging *semaphore.Weighted
	// queues has a semaphore for each collection, which bounds the bytes that wait to be stored there.
	queues sync.Map
}

// New returns a hub. It does no I/O.
func New(options Options) *Hub {
	options.Waiter = cmp.Or(options.Waiter, logwait.New(options.Store))
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	return &Hub{
		Options:  options,
		recorder: newRecorder(options.Store, options.Log),
		catalog:  &catalog{store: options.Store},
		decoding: semaphore.NewWeighted(maxUnpacked),
		paging:   semaphore.NewWeighted(maxPaging),
	}
}

const (
	maxUnpacked = 16 << 20
	maxPaging   = 8
)

func (h *Hub) queue(collection string) *semaphore.Weighted {
	queue, _ := h.queues.LoadOrStore(collection, semaphore.NewWeighted(maxUnpacked))
	return queue.(*semaphore.Weighted)
}

// Feature returns the hub's routes.
func (h *Hub) Feature() rest.Feature {
	return rest.Feature{OpenAPI: openAPI, Routes: []rest.Route{
		{Method: http.MethodPost, Path: wire.Path, Access: rest.AnyToken, Handle: h.sync},
		{Method: http.MethodPost, Path: checksum.Path, Access: rest.AnyToken, Handle: h.verify},
		{Method: http.MethodGet, Path: "/-/edges", Access: rest.Admin, Handle: h.listEdges},
	}}
}

// Close stores what the hub has lately learned of its edges.
func (h *Hub) Close() { _ = h.recorder.saver.Close() }

func (h *Hub) sync(w http.ResponseWriter, r *rest.Request) error {
	x := &exchange{hub: h, grant: r.Grant, out: w}
	if err := x.receive(r.Context(), r); err != nil {
		return explain(err)
	}
	return x.reply(r.Context())
}

// explain turns a fault in the request into a problem.
func explain(err error) error {
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		return rest.Errorf(http.StatusRequestEntityTooLarge, "%v", err)
	case errors.Is(err, wire.ErrForeign):
		return rest.BadRequest("%v: this path is for nodes; plain clients use /COLLECTION/transactions", err)
	case errors.Is(err, wire.ErrMalformed), errors.Is(err, wire.ErrVersion), errors.Is(err, errCutShort):
		return rest.BadRequest("%v", err)
	}
	return err
}

var errCutShort = errors.New("the request ends before its last frame")

// fromCaller tells a request that was cut short from a connection to the store that was.
func fromCaller(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}

func (h *Hub) listEdges(w http.ResponseWriter, r *rest.Request) error {
	h.recorder.flush(r.Context())
	edges, err := Edges(r.Context(), h.Store, h.Tokens, time.Now())
	return rest.Answer(w, http.StatusOK, map[string][]Edge{"edges": edges}, err)
}
