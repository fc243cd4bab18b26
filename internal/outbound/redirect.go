package outbound

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 10

// follow sends first, or goes to req's link in its place, and follows redirects.
// Only first's own origin ever gets its headers, body and credentials.
func (c *Client) follow(ctx context.Context, first message, req *Request, g grant, s *secrets) (*Response, error) {
	next := first
	if req.Link != nil {
		next.url = withKeysOf(first.url, upgraded(first.url, req.Link))
	}
	asked := next.url
	for range maxRedirects + 1 {
		// Waiting comes before signing, which stamps the time.
		if err := c.pace(ctx); err != nil {
			return nil, err
		}
		resp, err := c.hop(ctx, first.url, next, g, s)
		switch {
		case err != nil:
			return nil, err
		case req.isNoAnswer(asked, resp):
			return nil, fmt.Errorf("%s %w", asked.Host, ErrDiverted)
		case !isRedirect(resp), req.wantsCookie && len(resp.Header["Set-Cookie"]) > 0:
			return resp, nil
		}
		target, err := resp.URL.Parse(resp.Header.Get("Location"))
		if err != nil {
			return nil, fmt.Errorf("%s redirects to an address that is not a URL", resp.URL.Host)
		}
		if !req.mayFollow(resp, next.method, target) {
			return nil, fmt.Errorf("%s %w", asked.Host, ErrDiverted)
		}
		next.url = upgraded(first.url, target)
		// A POST keeps its body on 301 and 302: turned into a GET, it could
		// succeed without having delivered anything.
		if resp.Status == http.StatusSeeOther {
			next.method, next.body = http.MethodGet, nil
		}
	}
	return nil, fmt.Errorf("%s redirects more than %d times", first.url.Host, maxRedirects)
}

// mayFollow refuses to send a body on to a temporary page, such as a login form,
// which would accept it without acting on it.
func (req *Request) mayFollow(redirect *Response, method string, target *url.URL) bool {
	switch redirect.Status {
	case http.StatusSeeOther:
		return !req.Delivers
	case http.StatusFound:
		return method == http.MethodGet || samePage(redirect.URL, target)
	case http.StatusTemporaryRedirect:
		return !req.Delivers || samePage(redirect.URL, target)
	}
	return true
}

// isNoAnswer recognises a success that means nothing at the end of a redirect.
func (req *Request) isNoAnswer(asked *url.URL, resp *Response) bool {
	if resp.Status != http.StatusOK || samePage(asked, resp.URL) {
		return false
	}
	if req.Delivers {
		return strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html")
	}
	// Platforms often label their data as HTML, and an empty file on a storage host is no page.
	return len(resp.Body) == 0 && sameOrigin(asked, resp.URL) ||
		strings.HasPrefix(http.DetectContentType(resp.Body), "text/html")
}

// samePage overlooks a final slash, and the host: hop guards that.
func samePage(a, b *url.URL) bool {
	return strings.TrimSuffix(a.Path, "/") == strings.TrimSuffix(b.Path, "/")
}

func (c *Client) hop(ctx context.Context, home *url.URL, m message, g grant, s *secrets) (*Response, error) {
	if sameOrigin(home, m.url) {
		m.url.User = home.User
		return c.sendAuthorized(ctx, m, g, s)
	}
	if m.method != http.MethodGet || len(m.body) > 0 || m.stream != nil || s.foundIn(m.url.String()) {
		return nil, fmt.Errorf("%s points to another host, %s, "+
			"which would get parts of the request that may be secret; if you trust it, put it in url",
			home.Host, m.url.Host)
	}
	return c.exchange(ctx, c.anonymous, message{method: http.MethodGet, url: m.url, header: http.Header{}})
}

func isRedirect(resp *Response) bool {
	switch resp.Status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return resp.Header.Get("Location") != ""
	}
	return false
}

// sameOrigin also accepts a host's move from plain HTTP to HTTPS.
func sameOrigin(home, other *url.URL) bool {
	if !strings.EqualFold(home.Hostname(), other.Hostname()) {
		return false
	}
	if home.Scheme == other.Scheme {
		return port(home) == port(other)
	}
	return other.Scheme == "https" && port(home) == "80" && port(other) == "443"
}

func port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

// upgraded returns a copy of link that stays on HTTPS: servers behind a proxy
// often give plain links to themselves.
func upgraded(home, link *url.URL) *url.URL {
	result := *link
	if home.Scheme == "https" && link.Scheme == "http" && strings.EqualFold(home.Host, link.Host) {
		result.Scheme = "https"
	}
	return &result
}

// withKeysOf gives a link on the same origin the credentials in home's query
// that the server left out of it.
func withKeysOf(home, link *url.URL) *url.URL {
	if sameOrigin(home, link) {
		present := link.Query()
		for name, values := range home.Query() {
			if secretName.MatchString(name) && !present.Has(name) {
				link.RawQuery = setParam(link.RawQuery, name, values[0])
			}
		}
	}
	return link
}
