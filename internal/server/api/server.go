// Package api is a node's HTTP server: the routes for plain clients, and the
// admission, limits and errors that every feature's routes share.
package api

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/logwait"
)

// Options configure a Server. Only Store and Tokens are required.
type Options struct {
	Store  *store.Store
	Tokens *keyring.Keyring
	// Waiter serves long polls; pass it to share it with a feature.
	Waiter *logwait.Waiter
	// Features are served beside the server's own routes.
	Features []rest.Feature
	// PublicURL is the base of links in answers; by default, each request's own.
	PublicURL string
	Version   string
	Log       *slog.Logger
}

// A Server is the http.Handler of a node. Run does its work between requests.
type Server struct {
	options   Options
	store     *store.Store
	log       *slog.Logger
	routing   atomic.Pointer[routing]
	bodyBytes atomic.Int64 // of all requests in progress
}

type routing struct {
	features []rest.Feature
	mux      *http.ServeMux
}

// New returns a server. It panics if the paths of two routes are ambiguous.
func New(options Options) *Server {
	options.Waiter = cmp.Or(options.Waiter, logwait.New(options.Store))
	s := &Server{options: options, store: options.Store, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler))}
	s.SetFeatures(options.Features)
	return s
}

// SetFeatures replaces the features. Open requests end as they began.
func (s *Server) SetFeatures(features []rest.Feature) {
	features = append([]rest.Feature{{Routes: s.routes(), OpenAPI: openAPI}}, features...)
	s.routing.Store(&routing{features: features, mux: s.newMux(features)})
}

func (s *Server) routes() []rest.Route {
	const get, put, post, del = http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete
	return []rest.Route{
		{Method: get, Path: "/-/healthy", Access: rest.Public, Handle: getHealth},
		{Method: get, Path: "/-/openapi.json", Access: rest.AnyToken, Handle: s.getOpenAPI},
		{Method: get, Path: "/-/collections", Access: rest.AnyToken, Handle: s.listCollections},
		{Method: get, Path: "/{collection}/transactions", Access: rest.Read, Handle: s.getLog},
		{Method: put, Path: "/{collection}/transactions", Access: rest.Write, Handle: s.putLog},
		{Method: get, Path: "/{collection}/transactions/{job}", Access: rest.Write, Handle: s.getOutcome},
		{Method: get, Path: "/{collection}/records", Access: rest.Read, Handle: s.listRecords},
		{Method: get, Path: "/{collection}/records/{id...}", Access: rest.Read, Handle: s.getRecord},
		{Method: put, Path: "/{collection}/records/{id...}", Access: rest.Write, Handle: s.putRecord},
		{Method: del, Path: "/{collection}/records/{id...}", Access: rest.Write, Handle: s.deleteRecord},
		{Method: get, Path: "/{collection}/conflicts", Access: rest.Read, Handle: s.listConflicts},
		{Method: post, Path: "/{collection}/resolve", Access: rest.Write, Handle: s.resolve},
	}
}

// Run ends the requests of revoked tokens and applies queued changes, until
// ctx ends. It outlasts a store that is unavailable.
func (s *Server) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	tasks.Go(func() { s.supervise(ctx, "tokens", s.options.Tokens.Run) })
	tasks.Go(func() { s.supervise(ctx, "queue", s.runQueue) })
	tasks.Wait()
}

func (s *Server) supervise(ctx context.Context, name string, run func(context.Context) error) {
	job.Job{Name: name, Run: run}.Supervise(ctx, s.store, s.log)
}
