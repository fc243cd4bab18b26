package api

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
	"github.com/syncline/syncline/internal/store/storetest"
)

var status = Status(func(context.Context) (map[string]string, error) { return map[string]string{"node": "hub"}, nil })

func TestEveryRouteButHealthNeedsAToken(t *testing.T) {
	c := start(t, status)
	lines := []string{"GET /", "GET /no/such/path", "PATCH /c/records/a", "GET /-/status"}
	for _, route := range c.server.routes() {
		if route.Path != "/-/healthy" {
			lines = append(
				lines, route.Method+" "+strings.NewReplacer("{", "", "...}", "", "}", "").Replace(route.Path),
			)
		}
	}
	for _, c.token = range []string{"", "nonsense", auth.New(auth.Pin{}).Reveal()} {
		for _, line := range lines {
			r := c.do(line, "").want(401)
			if r.header.Get("WWW-Authenticate") == "" || r.header.Get("Content-Type") != rest.ProblemType {
				t.Errorf("%s: headers %v", line, r.header)
			}
		}
		c.do("GET /-/healthy", "").want(200)
	}
}

func TestTokenKeepsToItsScope(t *testing.T) {
	admin := start(t, status)
	admin.write("gw-1/a", "gw-17/a")
	admin.do("PUT /secret/records/a", "{}").want(201)
	admin.do("GET /-/status", "").want(200, "hub")
	admin.do("GET /_tokens/records", "").want(404)
	admin.do("PUT /_queue/records/c", "{}").want(404)
	if allow := admin.do("POST /c/records/a", "").want(405).header.Get("Allow"); allow != "DELETE, GET, HEAD, PUT" {
		t.Errorf("Allow: %s", allow)
	}

	c := admin.as("gateway", "c:rw:gw-1/", "prices:r", "inbox:w")
	c.do("GET /c/records/gw-1/a", "").want(200)
	c.do("PUT /inbox/records/a", "{}").want(201)
	for _, line := range []string{
		"GET /c/records/gw-17/a", "GET /c/records/?id=gw-17/absent", "PUT /c/records/gw-17/a", "DELETE /c/records/gw-17/a",
		"PUT /prices/records/a", "PUT /prices/transactions", "GET /inbox/records/a", "GET /inbox/transactions",
		"GET /secret/records", "GET /secret/conflicts", "GET /-/status",
	} {
		c.do(line, "{}").want(403, "gateway")
	}
	c.do(
		"PUT /c/transactions", entries(`{"itemId":"gw-1/b","data":{}}`, `{"itemId":"gw-17/b","data":{}}`),
	).want(
		403, "gw-17/b",
	)
	c.list("/c/transactions", "gw-1/a")
	c.do("GET /-/collections", "").
		want(200, `[{"name":"c","read":["gw-1/"],"write":["gw-1/"]},{"name":"inbox","read":[],"write":[""]}]`)
}

func TestRevocationEndsALongPollAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		admin, _ := startOnPipes(t)
		edge, began := admin.as("edge", "c:r"), time.Now()
		time.AfterFunc(time.Second, func() { must(t, admin.server.options.Tokens.Revoke(t.Context(), "edge")) })
		edge.do("GET /c/transactions?wait=60", "").want(401, "revoked")
		if waited := time.Since(began); waited != time.Second {
			t.Errorf("ended after %v", waited)
		}
		edge.do("GET /c/transactions", "").want(401)
		admin.list("/c/transactions")
	})
}

func TestRevocationCutsAStreamThatWaitsForItsCaller(t *testing.T) {
	echo := rest.Feature{Routes: []rest.Route{{
		Method: http.MethodPost, Path: "/-/echo", Access: rest.AnyToken,
		Handle: func(w http.ResponseWriter, r *rest.Request) error {
			control := http.NewResponseController(w)
			_ = control.EnableFullDuplex()
			_ = control.Flush()
			_, _ = io.Copy(w, r.Body)
			return nil
		},
	}}}
	synctest.Test(t, func(t *testing.T) {
		admin, network := startOnPipes(t, echo)
		conn := network.dial()
		defer conn.Close()
		fmt.Fprintf(
			conn,
			"POST /-/echo HTTP/1.1\r\nHost: node\r\nAuthorization: Bearer %s\r\nTransfer-Encoding: chunked\r\n\r\n",
			admin.as("edge", "c:r").token,
		)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		must(t, err)
		defer response.Body.Close()

		began := time.Now()
		time.AfterFunc(time.Second, func() { must(t, admin.server.options.Tokens.Revoke(t.Context(), "edge")) })
		if _, err := io.ReadAll(response.Body); err == nil || time.Since(began) != time.Second {
			t.Errorf("the stream ended with %v after %v", err, time.Since(began))
		}
	})
}

// flaky is a store that can be taken away.
type flaky struct {
	store.Backend
	down atomic.Bool
}

func (f *flaky) Read(ctx context.Context, collection string, fn func(store.Reader) error) error {
	if f.down.Load() {
		return fmt.Errorf("%w: dial db.internal", store.ErrUnavailable)
	}
	return f.Backend.Read(ctx, collection, fn)
}

func TestUnavailableStoreIs503AndNot401(t *testing.T) {
	backend := &flaky{Backend: sqlite.New(t.TempDir())}
	c := startServer(t, newServer(storetest.Over(t, backend, store.Options{})), ListenOptions{Address: "127.0.0.1:0"})
	backend.down.Store(true)
	if r := c.do(
		"GET /c/transactions", "",
	).want(
		503,
	); r.header.Get("Retry-After") == "" ||
		strings.Contains(r.body, "db.internal") {
		t.Errorf("headers %v, body %s", r.header, r.body)
	}
	backend.down.Store(false)
	c.outcome(c.queue("c", entries())).want(200)
}
