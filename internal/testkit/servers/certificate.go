package servers

import (
	"crypto/tls"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Certificate is self-signed, and names its holder only in its Common Name.
type Certificate struct {
	CertFile, KeyFile string
	// Fingerprint is the whole line that openssl prints.
	Fingerprint string
	// Server is the configuration of a server that shows it.
	Server *tls.Config
}

// CommonNameCertificate has openssl make one for 127.0.0.1.
func CommonNameCertificate(t testing.TB) Certificate {
	t.Helper()
	openssl := func(args ...string) string {
		output, err := exec.Command(Program(t, "openssl"), args...).CombinedOutput()
		if err != nil {
			t.Fatalf("openssl: %v\n%s", err, output)
		}
		return strings.TrimSpace(string(output))
	}
	dir := t.TempDir()
	c := Certificate{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	openssl("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
		"-subj", "/CN=127.0.0.1", "-keyout", c.KeyFile, "-out", c.CertFile)
	c.Fingerprint = openssl("x509", "-noout", "-fingerprint", "-sha256", "-in", c.CertFile)
	pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		t.Fatal(err)
	}
	c.Server = &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}}
	return c
}
