package outbound_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/outbound"
)

const secret = "hunter2/xyz"

// places are the ways in which users put a secret in a request.
var places = []struct{ address, keys string }{
	{"/rows?k=" + secret, ""},
	{"/rows?" + url.QueryEscape(secret), ""},
	{"/v1/hunter2xyz/rows", ""},
	{"/", "headers: {X-Thing: " + secret + "}"},
	{"/", "headers: {Authorization: Token " + secret + "}"},
	{"/", "auth: {bearer: " + secret + "}"},
	{"/", "auth: {api_key: {query: q, value: " + secret + "}}"},
	{"/", "json: {password: " + secret + "}"},
	{"/", "form: {appKey: " + secret + "}"},
}

func TestErrorsHoldNoSecret(t *testing.T) {
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(
			w, "\x1b[2Jrefused %s %s %s %s", r.URL, r.Header["X-Thing"], r.Header["Authorization"],
			strings.ReplaceAll(string(body), "/", `\/`),
		)
	})
	hangUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, place := range places {
		for server, cause := range map[string]string{echo: "400 Bad Request: [2Jrefused", hangUp: "EOF"} {
			_, err := ask(t, server+place.address, place.keys)()
			if text := fmt.Sprintf("%+v", err); strings.Contains(text, "hunter2") || !strings.Contains(text, cause) {
				t.Errorf("%v: %s", place, text)
			}
		}
	}
}

func TestAnotherHostGetsNoSecret(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if dump, _ := httputil.DumpRequest(r, true); strings.Contains(string(dump), "hunter2") {
			t.Errorf("the other host got:\n%s", dump)
		}
		fmt.Fprint(w, "file")
	})
	toFile := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other+"/file", http.StatusTemporaryRedirect)
	})
	moved := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other+r.RequestURI, http.StatusFound)
	})
	for _, place := range places {
		hasBody := strings.HasPrefix(place.keys, "json") || strings.HasPrefix(place.keys, "form")
		if resp, err := ask(
			t, toFile+place.address, place.keys,
		)(); (err != nil) != hasBody ||
			err == nil && string(resp.Body) != "file" {
			t.Errorf("%v: %v", place, err)
		}
		if _, err := ask(
			t, moved+place.address, place.keys,
		)(); err != nil &&
			(!strings.Contains(err.Error(), "another host") || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%v: %v", place, err)
		}
	}
}

func TestAPlatformThatHasMovedMayRepeatAllButKeys(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	moved := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other+r.RequestURI, http.StatusMovedPermanently)
	})
	for _, address := range []string{
		"/nwis/iv/?format=json&parameterCd=00060,00065&siteStatus=active",
		"/flood-monitoring/id/measures/E1660-level-stage-i-15_min-mASD/readings.csv",
		"/NL_hourly_hydrometric.csv?site=USGS-01646500&station=09AA001",
		"/KiWIS?request=getTimeseriesValues&ts_path=1/116011/SG/15m.Cmd&returnfields=Timestamp,Value",
		"/v1?hourly=temperature_2m,wind_speed_10m,pm25,pm10&latitude=52.520008&tz=Europe%2FBerlin",
		"/v1?start=2024-01-01T00:00:00Z&end=20240102T000000Z&since=1704067200000&p=2",
	} {
		if got := mustGet(t, ask(t, moved+address, "")); got != address {
			t.Errorf("%s arrived as %s", address, got)
		}
	}
	for _, template := range []string{"/?id=%s", "/v1/%s/rows", "/?%s", "/?ids=1,%s"} {
		for _, key := range []string{
			"9f86d081884c7d65", "3fa85f64-5717-4562-b3fc-2c963f66afa6", "XkPqRRzLmW", "qzvmtkwplxhdnbrj",
			"AB12-CD34-EF56", "83746291058374629105", "sk_live_Zk4v9QpL",
		} {
			_, err := ask(t, moved+fmt.Sprintf(template, key), "")()
			wantError(t, err, "another host")
		}
	}
	for _, address := range []string{"/?user=ops&password=swordfish", "/?u=ops&p=swordfish", "/?token=1234"} {
		_, err := ask(t, moved+address, "")()
		wantError(t, err, "another host")
	}
}

func TestARedirectOnTheSameHostKeepsTheRequest(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/new" {
			http.Redirect(
				w, r, map[string]string{"/old": "/new", "/loop": "/loop"}[r.URL.Path], http.StatusMovedPermanently,
			)
		}
		fmt.Fprint(w, r.Header.Get("Authorization"), r.PostFormValue("a"))
	})
	if resp, err := ask(
		t, server+"/old", "form: {a: 1}, auth: {bearer: tok}",
	)(); err != nil ||
		string(resp.Body) != "Bearer tok1" {
		t.Errorf("got %+v, %v", resp, err)
	}
	if _, err := ask(t, server+"/loop", "")(); err == nil || !strings.Contains(err.Error(), "redirects more than") {
		t.Errorf("a loop gave %v", err)
	}
}

func TestAnEndlessResponseIsRefused(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var out io.Writer = w
		switch r.URL.Path {
		case "/declared":
			w.Header().Set("Content-Length", "9000000000")
		case "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			out = gzip.NewWriter(w)
		}
		for chunk, err := make([]byte, 64<<10), error(nil); err == nil && r.Context().Err() == nil; {
			_, err = out.Write(chunk)
		}
	})
	for _, path := range []string{"/", "/declared", "/gzip"} {
		if _, err := ask(
			t, server+path, "max_response: 1MiB",
		)(); !errors.Is(err, outbound.ErrTooLarge) ||
			!strings.Contains(err.Error(), "1.0 MiB") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestGzipThatAHeaderAsksForIsUnpacked(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.Header.Get("Accept-Encoding"))
		packed := gzip.NewWriter(w)
		defer packed.Close()
		fmt.Fprint(packed, "rows")
	})
	if resp, err := ask(
		t, server, `headers: {Accept-Encoding: "gzip, br"}`,
	)(); err != nil ||
		string(resp.Body) != "rows" {
		t.Errorf("got %+v, %v", resp, err)
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "Sat, 01 Jan 2000 00:00:30 GMT": 30 * time.Second, "1e30": outbound.MaxRetryAfter, "-1": 0, "soon": 0,
	} {
		_, err := ask(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", "Sat, 01 Jan 2000 00:00:00 GMT")
			w.Header().Set("Retry-After", value)
			w.WriteHeader(http.StatusServiceUnavailable)
		}), "")()
		if status, ok := errors.AsType[*outbound.StatusError](err); !ok || status.RetryAfter != want {
			t.Errorf("%s: %#v", value, err)
		}
	}
}

func TestALoginPageIsNoAnswer(t *testing.T) {
	for keys, page := range map[string]string{"": "", "method: GET": "<html>Log in", "form: {a: 1}": "{}"} {
		server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/login" {
				http.Redirect(w, r, "/login", http.StatusFound)
				return
			}
			fmt.Fprint(w, page)
		})
		if _, err := ask(t, server+"/rows", keys)(); !errors.Is(err, outbound.ErrDiverted) {
			t.Errorf("%q answered by %q: %v", keys, page, err)
		}
	}
}

func TestASessionThatLivesByRedirects(t *testing.T) {
	var session atomic.Int64
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost && r.URL.Path == "/login":
			w.Header().Set("Set-Cookie", fmt.Sprint("s=", session.Add(1)))
			http.Redirect(w, r, "/home", http.StatusFound)
		case r.URL.Path != "/rows":
			fmt.Fprint(w, "<html>Welcome")
		case r.Header.Get("Cookie") != fmt.Sprint("s=", session.Load()):
			http.Redirect(w, r, "/login", http.StatusFound)
		default:
			fmt.Fprint(w, "rows")
		}
	})
	get := ask(t, server+"/rows", fmt.Sprintf("auth: {login: {url: '%s/login', form: {user: ops}}}", server))
	for range 2 {
		if resp, err := get(); err != nil || string(resp.Body) != "rows" {
			t.Fatalf("got %+v, %v", resp, err)
		}
		session.Add(1)
	}
}
