// Package outbound makes the HTTP requests that Syncline sends to other
// people's systems. It authenticates them, bounds their time and size, and
// keeps secrets out of errors and away from hosts they were not meant for.
package outbound

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/store"
)

// Defaults for what the configuration leaves out.
const (
	DefaultTimeout     = time.Minute
	DefaultMaxResponse = 64 << 20
)

// Options are the settings of a client that come from its caller. The zero
// value is ready to use.
type Options struct {
	// URL is the configured address, whose host tls.pin speaks for. Without it,
	// every host needs a pin.
	URL string
	// Store keeps the successors of a refresh token, which is refused without it.
	// It must be the node's lasting store, even in a dry run.
	Store *store.Store
	// MaxResponse is the largest body accepted, in bytes after decompression.
	MaxResponse int64
	// Pace is called before each request, logins and redirects included, and
	// may block to keep to a rate.
	Pace func(context.Context) error
	// Secrets are further texts to keep out of errors and away from other hosts.
	Secrets []string
	// Transport replaces the network, and with it the TLS and proxy settings.
	Transport http.RoundTripper
}

// A Request is what a caller wants sent. It may be sent more than once.
type Request struct {
	Method string // GET by default
	URL    string
	Header http.Header // over the configured headers
	Body   []byte
	// Stream, if set, takes the place of Body and of a 2xx response's.
	Stream *Stream
	// Link, if set, is an address that the server gave, fetched in place of
	// URL. A link to another host gets none of the request's secrets.
	Link *url.URL
	// Delivers marks a request whose 2xx answer is taken as a receipt, which
	// only the address itself, or its permanent successor, can give.
	Delivers bool
	// Public lists the values in the request that are known not to be secret.
	Public []string
	// Inspect judges a 2xx response. It returns a *RefusalError for a failure
	// reported inside the body, which may stand for an expired token.
	Inspect func(*Response) error

	// wantsCookie makes a redirect that sets a cookie the answer.
	wantsCookie bool
}

// A Response is a whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// URL is where the answer came from, for resolving links. It may hold secrets.
	URL *url.URL
}

// A Client is safe for concurrent use.
type Client struct {
	trusted, anonymous http.RoundTripper
	header             http.Header
	timeout            time.Duration
	opts               Options
	auth               config.Auth
	session            *session // nil without a token to obtain
	digests            digestHosts
	secrets            []string
}

// New returns a client, or an error if a certificate or expression is unusable.
func New(cfg config.HTTP, opts Options) (*Client, error) {
	opts.MaxResponse = cmp.Or(opts.MaxResponse, DefaultMaxResponse)
	c := &Client{
		trusted:   opts.Transport,
		anonymous: opts.Transport,
		header:    cfg.Headers.Header(),
		timeout:   cmp.Or(cfg.Timeout.Std(), DefaultTimeout),
		opts:      opts,
		auth:      cfg.Auth,
		digests:   digestHosts{byHost: map[string]*digestHost{}},
		secrets:   configuredSecrets(cfg, opts.Secrets),
	}
	var err error
	if opts.Transport == nil {
		c.trusted, c.anonymous, err = newTransports(cfg, opts.URL)
		if err != nil {
			return nil, err
		}
	}
	c.session, err = newSession(c)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// RequestOf returns a configured request as it stands, with no placeholder filled.
func RequestOf(cfg *config.Request, headers config.Headers) Request {
	body, contentType := cfg.Content()
	req := Request{Method: cfg.Method, URL: cfg.URL.Reveal(), Header: headers.Header(), Body: []byte(body)}
	if body != "" && req.Header.Get("Content-Type") == "" {
		req.Header.Set("Content-Type", contentType)
	}
	return req
}

// Close drops idle connections.
func (c *Client) Close() {
	for _, transport := range []http.RoundTripper{c.trusted, c.anonymous} {
		(&http.Client{Transport: transport}).CloseIdleConnections()
	}
}

// Do sends a request and reads the whole response. A status other than 2xx is
// a *StatusError, and a failure of the network an *UnreachableError. Do repeats
// a request only to follow a redirect, to answer a digest challenge, or after
// renewing a token. No error holds a secret.
func (c *Client) Do(ctx context.Context, req Request) (*Response, error) {
	if c.session != nil {
		return c.session.do(ctx, req)
	}
	return c.attempt(ctx, req, grant{})
}

// attempt sends req with its credentials and the given grant, which may be zero.
func (c *Client) attempt(ctx context.Context, req Request, g grant) (*Response, error) {
	first, err := c.prepare(req)
	if err != nil {
		return nil, err
	}
	secrets := c.secretsOf(first, req.Public)
	secrets.add(g.tokenFor(first.url, secrets))
	resp, err := c.follow(ctx, first, &req, g, secrets)
	if err == nil && resp.Status/100 != 2 && !isRedirect(resp) {
		err = statusError(resp, secrets)
	}
	if err == nil && req.Inspect != nil {
		err = req.Inspect(resp)
	}
	if err != nil {
		return nil, secrets.scrub(err)
	}
	return resp, nil
}

func (c *Client) pace(ctx context.Context) error {
	if c.opts.Pace == nil {
		return nil
	}
	return c.opts.Pace(ctx)
}

// A message is a request on its way to the wire.
type message struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
	stream *Stream
}

func (c *Client) prepare(req Request) (message, error) {
	target, err := config.ParseURL(req.URL)
	if err != nil {
		return message{}, fmt.Errorf("url %w", err)
	}
	header := c.header.Clone()
	for name, values := range req.Header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	return message{cmp.Or(req.Method, http.MethodGet), target, header, req.Body, req.Stream}, nil
}

// exchange makes one round trip.
func (c *Client) exchange(ctx context.Context, via http.RoundTripper, m message) (*Response, error) {
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(limited, m.method, m.url.String(), bytes.NewReader(m.body))
	if err != nil {
		return nil, fmt.Errorf("%q is not an HTTP method", m.method)
	}
	req.Header = m.header
	req.Host = cmp.Or(m.header.Get("Host"), req.Host)
	if m.header.Get("User-Agent") == "" {
		req.Header.Set("User-Agent", "syncline")
	}
	if strings.Contains(m.header.Get("Accept-Encoding"), "gzip") {
		req.Header.Del("Accept-Encoding") // The transport unpacks only what it has asked for itself.
	}
	m.stream.attach(req)
	resp, err := c.read(via, req, m.stream)
	switch {
	case err == nil, errors.Is(err, ErrTooLarge):
		return resp, err
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		err = fmt.Errorf("no whole answer within the timeout of %s", c.timeout)
	}
	return nil, &UnreachableError{Host: m.url.Host, Cause: ExplainTLS(err)}
}

func (c *Client) read(via http.RoundTripper, req *http.Request, stream *Stream) (*Response, error) {
	resp, err := via.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if stream != nil && resp.StatusCode/100 == 2 {
		_, err := io.Copy(stream.Answer, resp.Body)
		return &Response{resp.StatusCode, resp.Header, nil, req.URL}, err
	}
	body, err := readBody(resp, c.opts.MaxResponse)
	if err != nil {
		return nil, err
	}
	return &Response{resp.StatusCode, resp.Header, body, req.URL}, nil
}
