package outbound_test

import (
	"context"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/store"
)

// ask returns a function that makes the request of a source with the given keys.
func ask(t *testing.T, url, keys string) func() (*outbound.Response, error) {
	t.Helper()
	client, req := newClient(t, url, keys, nil)
	return func() (*outbound.Response, error) { return client.Do(t.Context(), req) }
}

// newClient returns the client and the request of a source with the given keys.
func newClient(t *testing.T, url, keys string, tokens *store.Store) (*outbound.Client, outbound.Request) {
	t.Helper()
	cfg, err := config.Parse("syncline.yaml", fmt.Appendf(nil, "sources: {s: {time: .t, url: %q, %s}}", url, keys))
	if err != nil {
		t.Fatal(err)
	}
	source := &cfg.Sources[0].Value
	options := outbound.Options{URL: url, Store: tokens, MaxResponse: int64(source.MaxResponse)}
	client, err := outbound.New(source.HTTP, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client, outbound.RequestOf(&source.Request, nil)
}

// mustGet returns the body of a request that has to succeed.
func mustGet(t *testing.T, request func() (*outbound.Response, error)) string {
	t.Helper()
	resp, err := request()
	if err != nil {
		t.Error(err)
		return ""
	}
	return string(resp.Body)
}

// wantError checks that err has each of the given parts.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func issueTokens(w http.ResponseWriter, r *http.Request) {
	user, password, _ := r.BasicAuth()
	switch {
	case r.URL.Path == "/oauth" && user+password+r.FormValue("scope")+r.FormValue("audience") == "idpwreadapi":
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"T1","token_type":"bearer","expires_in":3600}`)
	case r.URL.Path == "/login" && r.PostFormValue("password") == "p&w":
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: "C1", Path: "/"})
		w.Header().Set("X-Token", "H1")
		fmt.Fprint(w, `{"data":{"token":"T2"}}`)
	default:
		http.Error(w, "who are you?", http.StatusUnauthorized)
	}
}

func TestCredentialsArrive(t *testing.T) {
	issuer := serve(t, issueTokens)
	login := func(more string) string {
		return fmt.Sprintf(`auth: {login: {url: "%s/login", form: {password: p&w}, %s}}`, issuer, more)
	}
	header := func(name, want string) func(*http.Request) bool {
		return func(r *http.Request) bool { return r.Header.Get(name) == want }
	}
	for keys, accepts := range map[string]func(*http.Request) bool{
		`auth: {basic: {user: u, password: p}}`:     header("Authorization", "Basic dTpw"),
		`auth: {bearer: tok}`:                       header("Authorization", "Bearer tok"),
		`auth: {api_key: key}`:                      header("X-API-Key", "key"),
		`auth: {api_key: {query: k, value: "a&b"}}`: func(r *http.Request) bool { return r.URL.RawQuery == "z=1&a=2&k=a%26b" },
		fmt.Sprintf(`auth: {oauth2: {token_url: "%s/oauth", client_id: id, client_secret: pw, scopes: read, params: {audience: api}}}`, issuer): header("Authorization", "Bearer T1"),
		login(`token: .data.token`):           header("Authorization", "Bearer T2"),
		login(`token: '$headers["x-token"]'`): header("Authorization", "Bearer H1"),
		login(``):                             header("Cookie", "sid=C1"),
		`json: {n: 1}, ` + login(`token: .data.token, send: {fields: {t: "{token}"}}`): func(r *http.Request) bool {
			body, _ := io.ReadAll(r.Body)
			return string(body) == `{"t":"T2","n":1}`
		},
		`auth: {sign: {algorithm: md5, secret: S, encoding: HEX, message: "{params}&key={secret}", send: {query: {ts: "{timestamp}", sign: "{signature}"}}}}`: func(r *http.Request) bool {
			return r.FormValue("ts") != "" && r.FormValue("sign") == fmt.Sprintf("%X", md5.Sum([]byte("a=2&ts="+r.FormValue("ts")+"&z=1&key=S")))
		},
		`json: {b: 1.50, c: [1], d: x}, auth: {sign: {algorithm: md5, secret: S, message: "{params_joined}{secret}", send: {headers: {Sig: "{signature}"}}}}`: header("Sig", fmt.Sprintf("%x", md5.Sum([]byte("a2b1.50c[1]dxz1S")))),
		`body: hi, auth: {sign: {algorithm: hmac-sha256, secret: S, encoding: base64, message: "{method}\n{path}\n{nonce}\n{body}", send: {headers: {N: "{nonce}", Sig: "{signature}"}}}}`: func(r *http.Request) bool {
			mac := hmac.New(sha256.New, []byte("S"))
			fmt.Fprintf(mac, "POST\n/rows\n%s\nhi", r.Header.Get("N"))
			return r.Header.Get("Sig") == base64.StdEncoding.EncodeToString(mac.Sum(nil))
		},
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if !accepts(r) {
				t.Errorf("%s: sent %s %v", keys, r.URL, r.Header)
			}
		})
		if _, err := ask(t, url+"/rows?z=1&a=2", keys)(); err != nil {
			t.Errorf("%s: %v", keys, err)
		}
	}
}

func TestLoginsAreFew(t *testing.T) {
	for password, want := range map[string]int64{"p&w": 2, "wrong": 1} {
		var logins atomic.Int64
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/login" {
				logins.Add(1)
			}
			issueTokens(w, r)
		})
		forbidden := ask(t, url, fmt.Sprintf(`auth: {login: {url: "%s/login", form: {password: %q}}}`, url, password))
		for range 20 {
			if _, err := forbidden(); err == nil || errors.Is(err, outbound.ErrLogin) != (password == "wrong") {
				t.Fatalf("password %s: %v", password, err)
			}
		}
		if logins.Load() != want {
			t.Errorf("password %s: %d logins", password, logins.Load())
		}
	}
}

func TestPrivateCAAndClientCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	file := filepath.Join(t.TempDir(), "both.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(err, os.WriteFile(file, both, 0o600)); err != nil {
		t.Fatal(err)
	}
	for keys, works := range map[string]bool{"ca: F, cert: F, key: F": true, "ca: F": false, "cert: F, key: F": false} {
		if _, err := ask(t, server.URL, "tls: {"+strings.ReplaceAll(keys, "F", file)+"}")(); (err == nil) != works {
			t.Errorf("%s: %v", keys, err)
		}
	}
}

func TestProxy(t *testing.T) {
	platform := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the request went past the proxy") })
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.RequestURI, " ", r.Header.Get("Proxy-Authorization"))
	})
	resp, err := ask(t, platform+"/rows", fmt.Sprintf("proxy: %q", strings.Replace(proxy, "//", "//u:p@", 1)))()
	if err != nil || string(resp.Body) != platform+"/rows Basic dTpw" {
		t.Errorf("got %+v, %v", resp, err)
	}
}

func TestAForbiddenRequestDoesNotHideAnExpiry(t *testing.T) {
	issuer := serve(t, issueTokens)
	statuses := make(chan int, 4)
	for _, status := range []int{http.StatusForbidden, http.StatusForbidden, http.StatusUnauthorized, http.StatusOK} {
		statuses <- status
	}
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(<-statuses) })
	request := ask(t, url, fmt.Sprintf(`auth: {login: {url: "%s/login", form: {password: p&w}}}`, issuer))
	_, forbidden := request()
	if _, err := request(); forbidden == nil || err != nil {
		t.Errorf("first %v, then %v", forbidden, err)
	}
}

func TestATokenRequestKeepsToTheRate(t *testing.T) {
	issuer, paced := serve(t, issueTokens), 0
	oauth := &config.OAuth2{
		TokenURL:     config.Secret(issuer + "/oauth"),
		ClientID:     "id",
		ClientSecret: "pw",
		Scopes:       []string{"read"},
		Params:       map[string]string{"audience": "api"},
	}
	client, err := outbound.New(
		config.HTTP{Auth: config.Auth{OAuth2: oauth}},
		outbound.Options{Pace: func(context.Context) error { paced++; return nil }},
	)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := client.Do(
		t.Context(), outbound.Request{URL: serve(t, func(http.ResponseWriter, *http.Request) {})},
	); err != nil ||
		paced != 2 {
		t.Errorf("%d requests were paced, %v", paced, err)
	}
}
