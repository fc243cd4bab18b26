package outbound

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/config"
)

// pinAdvice avoids the fingerprint that a connection shows, which may be an impostor's.
const pinAdvice = "set tls.pin to what this prints on the server itself: " + config.FingerprintCommand

var errNotPinned = errors.New("the server's certificate is not the one in tls.pin; if it was replaced, " + pinAdvice)

// TLSConfig loads the files that cfg, which may be nil, names. A private CA is
// trusted beside the system's. A pin takes the place of every other check.
func TLSConfig(cfg *config.TLS) (*tls.Config, error) {
	// IIS renegotiates to ask for a client certificate, once it has seen the path.
	result := &tls.Config{MinVersion: tls.VersionTLS12, Renegotiation: tls.RenegotiateFreelyAsClient}
	if cfg == nil {
		return result, nil
	}
	result.ServerName = cfg.ServerName
	if cfg.CA != "" {
		pem, err := os.ReadFile(string(cfg.CA))
		if err != nil {
			return nil, fmt.Errorf("tls.ca: %w", err)
		}
		result.RootCAs, err = x509.SystemCertPool()
		if err != nil {
			return nil, fmt.Errorf("tls.ca: %w", err)
		}
		if !result.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls.ca: %s holds no PEM certificate", cfg.CA)
		}
	}
	if cfg.Cert != "" {
		pair, err := tls.LoadX509KeyPair(string(cfg.Cert), string(cfg.Key))
		if err != nil {
			return nil, fmt.Errorf("tls.cert: %w", err)
		}
		result.Certificates = []tls.Certificate{pair}
	}
	if len(cfg.Pin) > 0 {
		result.InsecureSkipVerify = true // VerifyConnection takes its place.
		result.VerifyConnection = func(state tls.ConnectionState) error {
			if !slices.Contains(cfg.Pin, sha256.Sum256(state.PeerCertificates[0].Raw)) {
				return errNotPinned
			}
			return nil
		}
	}
	return result, nil
}

// confinePin lets hosts other than the pinned one, such as a proxy or an issuer
// of tokens, pass with either a pin or an authority's certificate.
func confinePin(secure *tls.Config, pinnedHost string) {
	checkPin, roots := secure.VerifyConnection, secure.RootCAs
	if checkPin == nil || secure.ServerName != "" {
		return
	}
	secure.VerifyConnection = func(state tls.ConnectionState) error {
		// The handshake has no name for a host that is an IP address, which therefore needs a pin.
		name := state.ServerName
		err := checkPin(state)
		if err == nil || name == "" || strings.EqualFold(name, strings.TrimSuffix(pinnedHost, ".")) {
			return err
		}
		options := x509.VerifyOptions{DNSName: name, Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err = state.PeerCertificates[0].Verify(options)
		return err
	}
}

// ExplainTLS adds the way out to the refusal of a certificate that has only a
// Common Name, which no authority can make acceptable. Any other error, and nil,
// is returned as it is.
func ExplainTLS(err error) error {
	refused, ok := errors.AsType[x509.HostnameError](err)
	if !ok || len(refused.Certificate.DNSNames)+len(refused.Certificate.IPAddresses) > 0 {
		return err
	}
	return fmt.Errorf("%w; to trust a certificate that has only a Common Name, %s", err, pinAdvice)
}
