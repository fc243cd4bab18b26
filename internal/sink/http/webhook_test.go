package http_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/sink/sinktest"
)

type request struct {
	header http.Header
	body   string
}

// server records requests, and answers with its status.
type server struct {
	url      string
	mu       sync.Mutex
	status   int
	requests []request
}

var updatedAt = regexp.MustCompile(`"updatedAt":"20[^"]+Z"`)

func newServer(t *testing.T) *server {
	s := &server{status: http.StatusNoContent}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, request{r.Header, updatedAt.ReplaceAllString(string(body), "T")})
		w.WriteHeader(s.status)
		fmt.Fprint(w, r.URL, r.Header.Get("Authorization"))
	}))
	t.Cleanup(web.Close)
	s.url = web.URL
	return s
}

// take returns the requests so far, and sets the status for those to come.
func (s *server) take(status int) (requests []request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests, s.status = s.requests, nil, status
	return requests
}

func TestBodies(t *testing.T) {
	for keys, want := range map[string][2]string{
		"auth: {bearer: token}":      {"application/json", `[{"id":"a\"",T,"data":{"z":1.50,"a":"<"}},{"id":"gone",T,"deleted":true}]`},
		"format: ndjson":             {"application/x-ndjson", `{"id":"a\"",T,"data":{"z":1.50,"a":"<"}}` + "\n" + `{"id":"gone",T,"deleted":true}` + "\n"},
		"format: json, bare: true":   {"application/json", `[{"z":1.50,"a":"<"}]`},
		"format: ndjson, bare: true": {"application/x-ndjson", `{"z":1.50,"a":"<"}` + "\n"},
	} {
		s := newServer(t)
		r := sinktest.New(t, fmt.Sprintf("http: {url: %q, %s}", s.url, keys))
		r.Put(`a"`, `{"z":1.50,"a":"<"}`, "gone", `{}`, "gone", "")
		r.Deliver()
		got := s.take(0)
		sinktest.Equal(t, len(got), 1)
		sinktest.Equal(t, [2]string{got[0].header.Get("Content-Type"), got[0].body}, want)
		sinktest.Equal(t, got[0].header.Get("Authorization") == "Bearer token", strings.HasPrefix(keys, "auth"))
	}
}

func TestFailedBatchIsRepeatedWithItsKey(t *testing.T) {
	s := newServer(t)
	keys := fmt.Sprintf("http: {url: %q, bare: true}", s.url)
	r := sinktest.New(t, keys)
	r.Put("a", `{"v":1}`)
	s.take(http.StatusBadGateway)
	_ = r.Fail("502")
	failed := s.take(http.StatusOK)

	// Neither a restart nor a new record changes the batch; the same body later is another one.
	r = sinktest.At(t, r.Dir, keys)
	r.Put("b", `{"v":1}`)
	r.Deliver()
	sinktest.Must(t, r.Replay(t.Context(), time.Time{}))
	r.Deliver()
	sinktest.Must(t, r.Replay(t.Context(), time.Time{}))
	r.Deliver()
	var bodies, sent []string
	for _, request := range append(failed, s.take(0)...) {
		bodies, sent = append(bodies, request.body), append(sent, request.header.Get("Idempotency-Key"))
	}
	const one, both = `[{"v":1}]`, `[{"v":1},{"v":1}]`
	sinktest.Equal(t, bodies, []string{one, one, one, both, both})
	sinktest.Equal(t, sent[0], sent[1])
	sinktest.Equal(t, len(slices.Compact(slices.Sorted(slices.Values(sent)))), 4)
}

func TestStatusDecidesWhatIsSetAside(t *testing.T) {
	s := newServer(t)
	r := sinktest.New(t, fmt.Sprintf("http: {url: '%s/hook?key=hunter2', auth: {bearer: hunter3}}", s.url))
	r.Put("a", `{}`)
	for _, status := range []int{401, 403, 404, 405, 409, 415, 429, 500, 503} {
		s.take(status)
		shown := fmt.Sprint(r.Fail(fmt.Sprint(status)), r.Report())
		r.WantAside()
		if strings.Contains(shown, "hunter") {
			t.Fatal(shown)
		}
	}
	for _, status := range []int{400, 413, 422} {
		s.take(status)
		r.Put("a", fmt.Sprintf(`{"v":%d}`, status))
		r.Deliver()
		r.WantAside("a", fmt.Sprint(status))
	}
}

func TestRefusedLoginSetsNothingAside(t *testing.T) {
	s := newServer(t)
	r := sinktest.New(
		t, fmt.Sprintf("http: {url: %q, auth: {oauth2: {token_url: %[1]q, client_id: a, client_secret: b}}}", s.url),
	)
	r.Put("a", `{}`)
	s.take(http.StatusBadRequest)
	_ = r.Fail("log in")
	r.WantAside()
}

func TestLoginPageIsNoDelivery(t *testing.T) {
	for status, page := range map[int]string{301: "<html>Log in", 302: `{"login":true}`, 303: "", 307: "Log in"} {
		t.Run(fmt.Sprint(status), func(t *testing.T) { wantNoDelivery(t, status, page) })
	}
}

func wantNoDelivery(t *testing.T, status int, page string) {
	pages := http.NewServeMux()
	pages.Handle("/hook", http.RedirectHandler("/login", status))
	pages.HandleFunc("/login", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) })
	web := httptest.NewServer(pages)
	defer web.Close()
	r := sinktest.New(t, fmt.Sprintf("http: {url: '%s/hook'}", web.URL))
	r.Put("a", `{}`)
	_ = r.Fail("redirects to another page")
}

func TestLineProtocol(t *testing.T) {
	const at, ns = "2026-01-02T03:00:00.000Z", " 1767322800000000000\n"
	for _, c := range []struct{ name, rows, keys, id, data, want, aside string }{
		{name: "a reading", id: "dam-1/" + at, data: `{"device":"dam-1","values":{"level":1,"ok":true,"time":"x","none":null,"s":"1.5","list":[1,"a"]}}`,
			want: `readings,device=dam-1 level=1,ok=true,s="1.5",list="[1,\"a\"]"` + ns},
		{name: "prefix and key", id: "gw/a%2Fb/" + at + "/flow", data: `{"values":2}`, want: `readings,device=a/b,key=flow,prefix=gw/ value=2` + ns},
		{name: "another record", id: "site 1", data: `{"v":1,"time":1767322800}`, want: `readings,id=site\ 1 v=1` + ns},
		{name: "many rows", rows: "rows: '.values[]',", id: "d/" + at, data: `{"values":[{"v":1},{"v":2}]}`,
			want: `readings,device=d v=1` + ns + `readings,device=d,row=2 v=2` + ns},
		{name: "own mapping", keys: "measurement: 'a b,c', tags: {z: $node, a: , empty: }, fields: '{n}', integers: n, time: .at", id: "x",
			data: `{"a":7,"n":9007199254740993,"at":"` + at + `"}`, want: `a\ b\,c,a=7,z=gw n=9007199254740993i` + ns},
		{name: "text stays text", id: "a,b=c d\nm v=1/" + at, data: `{"values":{"k ,=":"\"\\\nm v=1"}}`,
			want: `readings,device=a\,b\=c\ d\nm\ v\=1 k\ \,\=="\"\\\nm v=1"` + ns},
		{name: "no value", id: "d/" + at, data: `{"values":{"v":null}}`},
		{name: "final backslash", id: `d\/` + at, data: `{"values":{"v":1}}`, aside: "backslash"},
		{name: "far future", id: "x", data: `{"v":1,"time":"3000-01-01"}`, aside: "2262"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newServer(t)
			r := sinktest.New(t, fmt.Sprintf("%s http: {url: %q, format: influx, %s}", c.rows, s.url, c.keys))
			r.Put(c.id, c.data, "gone", "{}", "gone", "")
			r.Deliver()
			var got string
			for _, request := range s.take(0) {
				got += request.body
			}
			sinktest.Equal(t, got, c.want)
			if c.aside == "" {
				r.WantAside()
			} else {
				r.WantAside(c.id, c.aside)
			}
		})
	}
}
