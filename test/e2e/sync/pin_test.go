package sync

import (
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/syncline/syncline/internal/testkit/servers"
)

func TestAnEdgeMayPinTheCertificateOfAProxy(t *testing.T) {
	own, other := servers.CommonNameCertificate(t), servers.CommonNameCertificate(t)
	hub, edge, address := join(t, "", "--allow", "readings:rw")
	target, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
	proxy.TLS = own.Server
	proxy.StartTLS()
	defer proxy.Close()
	trust := func(keys string) {
		text := fmt.Sprintf("peers: {hub: {url: %q, token: '${SYNCLINE_TOKEN}', %s}}", proxy.URL, keys)
		edge.WriteFile("syncline.yaml", text)
	}
	edge.Run("put", "readings", "a", `{"level":2}`)

	trust(fmt.Sprintf("ca_file: %q", own.CertFile))
	edge.Fail("Common Name, set tls.pin", "sync")
	trust(fmt.Sprintf("tls: {pin: %q}", other.Fingerprint))
	edge.Fail("not the one in tls.pin", "sync")
	trust(fmt.Sprintf("tls: {pin: %q}", own.Fingerprint))
	edge.Run("sync")
	hub.Run("get", "readings", "a")
}
