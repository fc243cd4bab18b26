package outbound

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/syncline/syncline/internal/config"
)

// newTransports returns a transport for the configured host, and one without
// the client certificate for any other.
func newTransports(cfg config.HTTP) (trusted, anonymous *http.Transport, err error) {
	trusted = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{KeepAlive: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     90 * time.Second,

		MaxResponseHeaderBytes: 1 << 20,
	}
	if trusted.TLSClientConfig, err = TLSConfig(&cfg.TLS); err != nil {
		return nil, nil, err
	}
	if cfg.Proxy != "" {
		proxy, err := url.Parse(string(cfg.Proxy))
		if err != nil {
			return nil, nil, errors.New("proxy: not a URL")
		}
		trusted.Proxy = http.ProxyURL(proxy)
	}
	anonymous = trusted.Clone()
	anonymous.TLSClientConfig.Certificates = nil
	return trusted, anonymous, nil
}

// TLSConfig loads the files that cfg, which may be nil, names. A private CA is
// trusted beside the system's.
func TLSConfig(cfg *config.TLS) (*tls.Config, error) {
	result := &tls.Config{MinVersion: tls.VersionTLS12}
	if cfg == nil {
		return result, nil
	}
	result.ServerName = cfg.ServerName
	if cfg.CA != "" {
		pem, err := os.ReadFile(string(cfg.CA))
		if err != nil {
			return nil, fmt.Errorf("tls.ca: %w", err)
		}
		if result.RootCAs, err = x509.SystemCertPool(); err != nil {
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
	return result, nil
}
