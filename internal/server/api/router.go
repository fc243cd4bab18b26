package api

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzhttp"

	"github.com/syncline/syncline/internal/server/rest"
)

// ServeHTTP answers a request by the route that matches it.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The mux would redirect such a path to another record's.
	if !isPlainPath(strings.TrimSuffix(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/")) && r.URL.Path != "/" {
		s.refuse(w, r, rest.BadRequest(
			"the path has an empty, . or .. segment; reach a record with such an id at /COLLECTION/records/?id=ID"))
		return
	}
	s.routing.Load().mux.ServeHTTP(w, r)
}

// isPlainPath reports whether browsers and proxies leave a relative path's
// segments as they are.
func isPlainPath(path string) bool {
	for segment := range strings.SplitSeq(path, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return false
		}
	}
	return true
}

// newMux leaves only paths to the mux, whose own 404 and 405 are no problem
// documents and need no token.
func (s *Server) newMux(features []rest.Feature) *http.ServeMux {
	byPath := map[string]map[string]http.Handler{}
	for _, feature := range features {
		for _, route := range feature.Routes {
			if byPath[route.Path] == nil {
				byPath[route.Path] = map[string]http.Handler{}
			}
			byPath[route.Path][route.Method] = s.handler(route)
		}
	}
	mux := http.NewServeMux()
	for path, methods := range byPath {
		if get := methods[http.MethodGet]; get != nil {
			methods[http.MethodHead] = get
		}
		allowed := strings.Join(slices.Sorted(maps.Keys(methods)), ", ")
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if handler := methods[r.Method]; handler != nil {
				handler.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Allow", allowed)
			s.refuse(w, r, rest.Errorf(http.StatusMethodNotAllowed, "this path takes %s", allowed))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.refuse(w, r, rest.Errorf(http.StatusNotFound, "no such path; GET /-/openapi.json lists them"))
	})
	return mux
}

func (s *Server) handler(route rest.Route) http.Handler {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serve(route, w, r) })
	if route.Method != http.MethodGet {
		return handler
	}
	return compress(handler)
}

// compress leaves out zstd, whose encoders take megabytes each. Valid options
// cannot fail.
var compress, _ = gzhttp.NewWrapper(gzhttp.EnableZstd(false))

// refuse answers with the problem, or with 401 to a caller without a token.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, problem *rest.Problem) {
	s.serve(rest.Route{
		Access: rest.AnyToken,
		Handle: func(http.ResponseWriter, *rest.Request) error { return problem },
	}, w, r)
}

// baseURL is where the caller reaches this node. A proxy's headers need no
// trust: they shape only the links in the answer to the same caller.
func (s *Server) baseURL(r *http.Request) string {
	if s.options.PublicURL != "" {
		return strings.TrimRight(s.options.PublicURL, "/")
	}
	forwarded := func(name string) string {
		first, _, _ := strings.Cut(r.Header.Get("X-Forwarded-"+name), ",")
		return strings.TrimSpace(first)
	}
	base := url.URL{
		Scheme: "http",
		Host:   cmp.Or(forwarded("Host"), r.Host),
		Path:   strings.TrimRight(forwarded("Prefix"), "/"),
	}
	if r.TLS != nil || forwarded("Proto") == "https" {
		base.Scheme = "https"
	}
	return base.String()
}
