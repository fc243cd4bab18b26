package outbound_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/internal/testkit/servers"
)

func serveTLS(t *testing.T, secure *tls.Config, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.EnableHTTP2 = secure, true
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func sayProtocol(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) }

func TestAPinTrustsOneCertificate(t *testing.T) {
	own, other := servers.CommonNameCertificate(t), servers.CommonNameCertificate(t)
	server := serveTLS(t, own.Server, sayProtocol)
	_, digits, _ := strings.Cut(own.Fingerprint, "=")
	bare := strings.ToLower(strings.ReplaceAll(digits, ":", ""))
	for _, spelling := range []string{
		own.Fingerprint, "SHA256 Fingerprint=" + digits, digits, bare, "sha256:" + bare,
		strings.ReplaceAll(digits, ":", " "),
	} {
		mustGet(t, ask(t, server, fmt.Sprintf("tls: {pin: %q}", spelling)))
	}
	mustGet(t, ask(t, server, fmt.Sprintf("tls: {pin: [%q, %q]}", other.Fingerprint, digits)))

	_, err := ask(t, server, fmt.Sprintf("tls: {pin: %q}", other.Fingerprint))()
	wantError(t, err, "not the one in tls.pin")
	for _, keys := range []string{"", fmt.Sprintf("tls: {ca: %q}", own.CertFile)} {
		_, err = ask(t, server, keys)()
		wantError(t, err, "only a Common Name", "tls.pin", "on the server itself", config.FingerprintCommand)
	}
}

func TestAPinThatCannotHoldIsRefused(t *testing.T) {
	for _, pin := range []string{"''", strings.Repeat("AB", 20), "sha256//" + strings.Repeat("A", 43) + "="} {
		text := "sources: {s: {time: .t, url: 'https://platform.example', tls: {pin: " + pin + "}}}"
		_, err := config.Parse("syncline.yaml", []byte(text))
		wantError(t, err, "pin", "64 hex digits")
	}
	pinned := config.HTTP{TLS: config.TLS{Pin: []config.Fingerprint{{1}}}}
	_, err := outbound.New(pinned, outbound.Options{URL: "http://127.0.0.1:1/{device}"})
	wantError(t, err, "tls.pin", "https://")
}

// localhostCertificate returns a server's settings, and the authority that vouches for it.
func localhostCertificate(t *testing.T) (server *tls.Config, caFile string) {
	public, key, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), DNSNames: []string{"localhost"}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		t.Fatal(err)
	}
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}, caFile
}

func TestAPinBindsOnlyItsOwnHost(t *testing.T) {
	own := servers.CommonNameCertificate(t)
	vouched, caFile := localhostCertificate(t)
	platform := serveTLS(t, own.Server, sayProtocol)
	issuer := strings.Replace(serveTLS(t, vouched, issueTokens), "127.0.0.1", "localhost", 1)
	login := fmt.Sprintf("auth: {login: {url: '%s/login', form: {password: p&w}}}, ", issuer)
	withCA := fmt.Sprintf("tls: {pin: %q, ca: %q}", own.Fingerprint, caFile)

	mustGet(t, ask(t, platform, login+withCA))
	_, err := ask(t, platform, login+fmt.Sprintf("tls: {pin: %q}", own.Fingerprint))()
	wantError(t, err, "unknown authority")
	_, err = ask(t, issuer, withCA)()
	wantError(t, err, "not the one in tls.pin")
}

func TestAClientCertificateKeepsToHTTP1(t *testing.T) {
	c := servers.CommonNameCertificate(t)
	server := serveTLS(t, c.Server, sayProtocol)
	for keys, want := range map[string]string{
		"": "HTTP/2.0",
		fmt.Sprintf("cert: %q, key: %q", c.CertFile, c.KeyFile): "HTTP/1.1",
	} {
		if got := mustGet(t, ask(t, server, fmt.Sprintf("tls: {pin: %q, %s}", c.Fingerprint, keys))); got != want {
			t.Errorf("%q: spoke %s", keys, got)
		}
	}
}

func TestAServerMayRenegotiateToAskForACertificate(t *testing.T) {
	own, client := servers.CommonNameCertificate(t), servers.CommonNameCertificate(t)
	cmd := exec.Command("openssl", "s_server", "-accept", "127.0.0.1:0", "-tls1_2", "-state",
		"-cert", own.CertFile, "-key", own.KeyFile, "-CAfile", client.CertFile)
	keyboard, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	server, err := proc.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It fails only if the server has ended.
		<-server.Done
	})
	address, err := server.Await(`ACCEPT (\S+)\n`)
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		_, _ = server.Await(`GET /rows`) // The request fails if a step does.
		fmt.Fprint(keyboard, "R\n")
		_, _ = server.Await(`(?s)read certificate verify.*write finished`)
		fmt.Fprint(keyboard, "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nrows")
	}()
	keys := fmt.Sprintf("tls: {pin: %q, cert: %q, key: %q}", own.Fingerprint, client.CertFile, client.KeyFile)
	if got := mustGet(t, ask(t, "https://"+address+"/rows", keys)); got != "rows" {
		t.Errorf("got %q from:\n%s", got, server.Output())
	}
}
