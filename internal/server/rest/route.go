// Package rest is what a feature needs to offer HTTP routes, and a client to
// read their errors. Package api serves the routes: it checks the token and
// the limits before a handler runs, and turns its error into a problem.
package rest

import (
	"net/http"

	"github.com/syncline/syncline/internal/auth"
)

// Access is what a route demands of the caller's token.
type Access int

const (
	// Admin demands an admin token. It is the zero value, so a route that
	// states nothing is closed.
	Admin Access = iota
	// Read demands the right to read some ids of the path's {collection}. The
	// handler keeps to Request.Scope.
	Read
	// Write is as Read, for writing.
	Write
	// Monitor demands an admin token, or one for monitoring.
	Monitor
	// AnyToken demands a valid token. The handler keeps to Request.Grant.
	AnyToken
	// Public demands nothing.
	Public
)

// A Feature is a set of routes with their description.
type Feature struct {
	Routes []Route
	// OpenAPI is the routes' part of the OpenAPI 3.0 document, as YAML with
	// the keys paths and components. The server adds each operation's security
	// and its default response, a problem; other problems can refer to
	// #/components/responses/Problem. Pages for browsers need no description.
	OpenAPI []byte
}

// A Route binds a method and a path to a handler.
type Route struct {
	Method string
	// Path is a pattern of http.ServeMux, such as /-/sinks/{name}/retry.
	Path   string
	Access Access
	Handle Handler
}

// A Handler answers a request, or returns an error. A *Problem is sent as it
// is, an unavailable store becomes 503, and any other error is logged and
// becomes 500. An error after the answer has begun cuts the connection.
//
// An answer may take any time, and be flushed through http.ResponseController,
// as long as the caller keeps reading. Answers to GET are compressed.
type Handler func(http.ResponseWriter, *Request) error

// A Request is an HTTP request that has passed its route's access check. Its
// context ends, and reads of its body fail, once the token is revoked or the
// server stops.
type Request struct {
	*http.Request
	// Grant is what the caller's token allows; zero on a Public route.
	Grant auth.Grant
	// Collection and Scope are set on Read and Write routes. Scope holds the
	// ids that the caller may read or write, as the route demands.
	Collection string
	Scope      auth.Scope
	// BaseURL is where the caller reaches this node, without a final slash.
	BaseURL string
	// Reserve, if set, is told how many more bytes of the body ReadBody has taken
	// into memory, and may refuse them.
	Reserve func(bytes int) error
}
