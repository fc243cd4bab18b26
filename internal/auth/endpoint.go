package auth

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

// PinnedProtocol is offered in the TLS handshake (ALPN) by a client that holds
// a pin. It asks a node that also has its operator's certificate for its own.
const PinnedProtocol = "syncline-pinned"

const connectTimeout = 30 * time.Second

var (
	// ErrPlainHTTP refuses a URL that would send the token in the clear.
	ErrPlainHTTP = errors.New("plain HTTP to another machine would expose the token and the data: " +
		"use https://, or set insecure_http on both ends")
	// ErrUntrusted reports a server that could not prove who it is. The token
	// was not sent to it.
	ErrUntrusted = errors.New(
		"the server is not the node that issued this token, and no trusted authority vouches for it",
	)
)

// DialOptions adjust how an Endpoint reaches its node.
type DialOptions struct {
	// InsecureHTTP allows http:// to other machines.
	InsecureHTTP bool
	// CAFile holds, as PEM, the authorities to trust in place of the system's
	// when a reverse proxy ends TLS.
	CAFile string
	// Fingerprints are the SHA-256 sums of certificates to trust in place of any authority.
	Fingerprints [][sha256.Size]byte
}

// An Endpoint is the way to one node.
type Endpoint struct {
	// URL is the node's base URL, without a final slash.
	URL string
	// Client adds the token to each request and follows no redirect. Only
	// connecting has a time limit: callers bound the rest.
	Client *http.Client
}

// Dial prepares a link to the node at rawURL; the first request connects.
// Over TLS, the server must hold the key that the token pins, or else a
// certificate for its name from a trusted authority.
func Dial(rawURL, text string, options DialOptions) (*Endpoint, error) {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(rawURL), "/"))
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https"):
		return nil, errors.New("a node's URL looks like https://hub.example:7380")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("a node's URL takes no user, password, query or fragment")
	case u.Scheme == "http" && !IsLoopback(u.Hostname()) && !options.InsecureHTTP:
		return nil, fmt.Errorf("%s: %w", u, ErrPlainHTTP)
	}
	t, err := Parse(text)
	if err != nil {
		return nil, err
	}
	roots, err := readAuthorities(options.CAFile)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		// TCP keep-alives would cost a metered link more than its heartbeats.
		DialContext:         (&net.Dialer{Timeout: connectTimeout, KeepAlive: -1}).DialContext,
		TLSClientConfig:     pinnedTLS(t.pin, u.Hostname(), roots, options.Fingerprints),
		TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 16,
		// Lets a proxy refuse a large body before it is sent.
		ExpectContinueTimeout: 3 * time.Second,
	}
	return &Endpoint{URL: u.String(), Client: &http.Client{
		Transport:     &bearer{Transport: transport, token: t, origin: u},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// IsLoopback reports whether a host name or address means this machine alone.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// bearer presents the token to its own node and to no other.
type bearer struct {
	*http.Transport
	token  Token
	origin *url.URL
}

func (b *bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme == b.origin.Scheme && r.URL.Host == b.origin.Host {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+b.token.Reveal())
	}
	return b.Transport.RoundTrip(r)
}

// readAuthorities returns nil, which means the system's, for no file.
func readAuthorities(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read the certificate authority: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return pool, nil
}

// pinnedTLS accepts the pinned key whatever its certificate's names and dates,
// so that a hub can move and a gateway can boot with its clock at 1970.
func pinnedTLS(pin Pin, host string, roots *x509.CertPool, fingerprints [][sha256.Size]byte) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		NextProtos:         []string{"http/1.1", PinnedProtocol},
		ClientSessionCache: tls.NewLRUClientSessionCache(1),
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection takes its place.
		VerifyConnection: func(state tls.ConnectionState) error {
			leaf := state.PeerCertificates[0]
			holdsKey := sha256.Sum256(leaf.RawSubjectPublicKeyInfo) == pin
			if holdsKey || slices.Contains(fingerprints, sha256.Sum256(leaf.Raw)) {
				return nil
			}
			if len(fingerprints) > 0 {
				return fmt.Errorf("%w: its certificate is not the one in tls.pin", ErrUntrusted)
			}
			chain := x509.NewCertPool()
			for _, c := range state.PeerCertificates[1:] {
				chain.AddCert(c)
			}
			// The handshake carries no server name when the host is an address.
			name := cmp.Or(state.ServerName, host)
			_, err := leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: roots, Intermediates: chain})
			if err != nil {
				return fmt.Errorf("%w: %w", ErrUntrusted, err)
			}
			return nil
		},
	}
}
