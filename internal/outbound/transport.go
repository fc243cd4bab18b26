package outbound

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/template"
)

// newTransports returns a transport for the configured host, and one without
// the client certificate for any other. The configured address may be empty.
func newTransports(cfg config.HTTP, address string) (trusted, anonymous *http.Transport, err error) {
	trusted = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{KeepAlive: 30 * time.Second}).DialContext,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     90 * time.Second,

		MaxResponseHeaderBytes: 1 << 20,
		// HTTP/2 forbids the renegotiation by which some servers ask for a client certificate.
		ForceAttemptHTTP2: cfg.TLS.Cert == "",
	}
	trusted.TLSClientConfig, err = TLSConfig(&cfg.TLS)
	if err != nil {
		return nil, nil, err
	}
	if home, err := config.ParseURL(template.Blank(address)); err == nil && len(cfg.TLS.Pin) > 0 {
		if home.Scheme != "https" {
			return nil, nil, errors.New("tls.pin: needs a url that starts with https://")
		}
		confinePin(trusted.TLSClientConfig, home.Hostname())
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
