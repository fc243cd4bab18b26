package api

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/google/go-cmp/cmp"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
)

// A caller sends requests to a running server with one token, and holds every
// exchange to the OpenAPI document.
type caller struct {
	*testing.T
	server *Server
	url    string
	token  string
	client *http.Client
	stop   func()
	// seen collects "operationId status".
	seen *sync.Map
}

func newServer(s *store.Store, features ...rest.Feature) *Server {
	return New(Options{Store: s, Tokens: keyring.New(s), Features: features, Version: "test"})
}

// start serves a new store on a real port, and returns its admin.
func start(t *testing.T, features ...rest.Feature) caller {
	return startServer(t, newServer(storetest.Open(t), features...), ListenOptions{Address: "127.0.0.1:0"})
}

func startServer(t *testing.T, server *Server, options ListenOptions) caller {
	listener, err := Listen(t.Context(), options, server.options.Tokens)
	must(t, err)
	return serveOn(t, server, listener, &http.Transport{})
}

func serveOn(t *testing.T, server *Server, listener *Listener, transport *http.Transport) caller {
	served := make(chan error)
	ctx, stop := context.WithCancel(t.Context())
	go func() { served <- server.Serve(ctx, listener) }()
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		must(t, <-served)
	})
	c := caller{
		T:      t,
		server: server,
		url:    listener.URL,
		client: &http.Client{Transport: transport},
		stop:   stop,
		seen:   &sync.Map{},
	}
	return c.as("admin-" + rand.Text())
}

// as returns a caller with a new token: an admin's, unless rules are given.
func (c caller) as(name string, rules ...string) caller {
	grant := auth.Grant{Name: name, Admin: len(rules) == 0}
	for _, text := range rules {
		rule, err := auth.ParseRule(text)
		must(c.T, err)
		grant.Rules = append(grant.Rules, rule)
	}
	created, err := c.server.options.Tokens.Create(c.Context(), grant)
	must(c.T, err)
	c.token = created.Reveal()
	return c
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// do sends "METHOD TARGET", where the target is a path or a full URL.
func (c caller) do(line, body string, headers ...string) reply {
	c.Helper()
	method, target, _ := strings.Cut(line, " ")
	if strings.HasPrefix(target, "/") {
		target = c.url + target
	}
	request, err := http.NewRequestWithContext(c.Context(), method, target, strings.NewReader(body))
	must(c.T, err)
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := c.client.Do(request)
	must(c.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(c.T, err)
	r := reply{t: c.T, status: response.StatusCode, header: response.Header, body: string(text)}
	c.holdToDocument(request, r)
	return r
}

var loadDocument = sync.OnceValues(func() (*openapi3.T, error) {
	description, err := describe(New(Options{}).routing.Load().features, "test")
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(description)
	if err != nil {
		return nil, err
	}
	return openapi3.NewLoader().LoadFromData(encoded)
})

func (c caller) holdToDocument(request *http.Request, r reply) {
	c.Helper()
	document, err := loadDocument()
	must(c.T, err)
	_, pattern := c.server.routing.Load().mux.Handler(request)
	item := document.Paths.Value(strings.Replace(pattern, "...", "", 1))
	if item == nil || item.Operations()[request.Method] == nil {
		return
	}
	operation := item.Operations()[request.Method]
	c.seen.Store(exchangeName(operation, r.status), true)
	if r.status < http.StatusBadRequest {
		for name := range request.URL.Query() {
			if operation.Parameters.GetByInAndName("query", name) == nil && name != "id" {
				c.Errorf("%s takes %s, which the document does not say", operation.OperationID, name)
			}
		}
	}
	err = openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{
			Request: request,
			Route:   &routers.Route{Spec: document, PathItem: item, Operation: operation, Method: request.Method},
		},
		Status: r.status, Header: r.header, Body: io.NopCloser(strings.NewReader(r.body)),
	})
	if err != nil {
		c.Errorf("%s %s departs from the document: %v", request.Method, request.URL, err)
	}
}

// want checks the status, and that the body holds each part.
func (r reply) want(status int, parts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status %d, want %d: %.500s", r.status, status, r.body)
	}
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			r.t.Fatalf("the body lacks %q: %.500s", part, r.body)
		}
	}
	return r
}

type listing struct {
	Entries []struct {
		ItemID, ItemURI, Fingerprint string
		Deleted                      bool
		Data                         json.RawMessage
	}
	Cursor          string
	More, Restarted bool
}

// list gets a page and checks its ids.
func (c caller) list(target string, wantIDs ...string) listing {
	c.Helper()
	var page listing
	must(c.T, json.Unmarshal([]byte(c.do("GET "+target, "").want(200).body), &page))
	var ids []string
	for _, entry := range page.Entries {
		ids = append(ids, entry.ItemID)
	}
	if diff := cmp.Diff(wantIDs, ids); diff != "" {
		c.Fatalf("GET %s (-want +got):\n%s", target, diff)
	}
	return page
}

// write stores an empty object at each id of collection c.
func (c caller) write(ids ...string) {
	for _, id := range ids {
		_, err := c.server.store.Write(c.Context(), "c", store.Change{ID: id, Data: record.Data("{}")})
		must(c.T, err)
	}
}

func fingerprint(data string) string { return record.Data(data).Fingerprint() }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
