package api

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store/storetest"
)

// linked returns the caller with the client that follows from its token.
func (c caller) linked(options auth.DialOptions) caller {
	link, err := auth.Dial(c.url, c.token, options)
	must(c.T, err)
	c.Cleanup(link.Client.CloseIdleConnections)
	c.client, c.token = link.Client, ""
	return c
}

func (c caller) wantUntrusted() {
	c.Helper()
	response, err := c.client.Get(c.url + "/-/healthy")
	if err == nil {
		defer response.Body.Close()
	}
	if !errors.Is(err, auth.ErrUntrusted) {
		c.Errorf("got %v, want the server to be refused", err)
	}
}

func onLoopback(c caller) caller {
	scheme, address, _ := strings.Cut(c.url, "://")
	_, port, err := net.SplitHostPort(address)
	must(c.T, err)
	c.url = scheme + "://127.0.0.1:" + port
	return c
}

func writePEM(t *testing.T, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}

func TestOffLoopbackSpeaksTLSThatTheTokenPins(t *testing.T) {
	s := storetest.Open(t)
	c := onLoopback(startServer(t, newServer(s), ListenOptions{Address: ":0"}))
	if !strings.HasPrefix(c.url, "https://") {
		t.Fatalf("listening at %s", c.url)
	}
	c.linked(auth.DialOptions{}).do("PUT /c/records/a", "{}").want(201, c.url+"/c/records/a")

	c.url = startServer(t, newServer(s), ListenOptions{Address: "127.0.0.1:0", TLS: true}).url
	c.linked(auth.DialOptions{}).list("/c/records", "a")

	c.url = startServer(t, newServer(storetest.Open(t)), ListenOptions{Address: "127.0.0.1:0", TLS: true}).url
	c.linked(auth.DialOptions{}).wantUntrusted()
}

func TestPlainHTTPOffLoopbackIsASetting(t *testing.T) {
	listener, err := Listen(t.Context(), ListenOptions{Address: ":0", InsecureHTTP: true}, nil)
	must(t, err)
	defer listener.Close()
	if !strings.HasPrefix(listener.URL, "http://") || !listener.Exposed {
		t.Errorf("got %+v", listener)
	}
}

func TestOperatorsCertificateAndReverseProxy(t *testing.T) {
	server := newServer(storetest.Open(t))
	proxy := httptest.NewTLSServer(server)
	defer proxy.Close()
	key, err := x509.MarshalPKCS8PrivateKey(proxy.TLS.Certificates[0].PrivateKey)
	must(t, err)
	certFile := writePEM(t, "CERTIFICATE", proxy.Certificate().Raw)

	c := startServer(
		t, server, ListenOptions{Address: "127.0.0.1:0", CertFile: certFile, KeyFile: writePEM(t, "PRIVATE KEY", key)},
	)
	c.linked(auth.DialOptions{}).list("/c/records")
	byAuthority := c
	byAuthority.client = &http.Client{Transport: proxy.Client().Transport}
	byAuthority.list("/c/records")

	c.url = proxy.URL
	c.linked(auth.DialOptions{}).wantUntrusted()
	c.linked(auth.DialOptions{CAFile: certFile}).list("/c/records")
	c.url = strings.Replace(proxy.URL, "127.0.0.1", "localhost", 1)
	c.linked(auth.DialOptions{CAFile: certFile}).wantUntrusted()
}

func TestStoppingEndsLongPollsAndDeliversFinishedWork(t *testing.T) {
	finish := func(w http.ResponseWriter, r *rest.Request) error {
		<-r.Context().Done()
		time.Sleep(2 * endGrace)
		return rest.WriteJSON(w, http.StatusOK, "committed")
	}
	synctest.Test(t, func(t *testing.T) {
		c, _ := startOnPipes(
			t, rest.Feature{Routes: []rest.Route{{Method: http.MethodPost, Path: "/-/slow", Handle: finish}}},
		)
		var callers sync.WaitGroup
		callers.Go(func() { c.do("GET /c/transactions?wait=60", "").want(503, "stopping") })
		callers.Go(func() { c.do("POST /-/slow", "").want(200, "committed") })
		synctest.Wait()
		c.stop()
		callers.Wait()
	})
}
