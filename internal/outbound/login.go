package outbound

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
)

func (c *Client) login(cfg *config.Login) (loginFunc, error) {
	tokenOf, tokenErr := config.OptionalJQ(cfg.Token, "token", "headers")
	lifetimeOf, lifetimeErr := config.OptionalJQ(cfg.ExpiresIn, "expires_in")
	if err := errors.Join(tokenErr, lifetimeErr); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (grant, error) {
		var g grant
		req := RequestOf(&cfg.Request, cfg.Headers)
		if tokenOf == nil {
			g.cookies, req.wantsCookie = newCookieJar(), true
		}
		req.Inspect = func(resp *Response) error {
			body := bytes.TrimSpace(resp.Body)
			if !isJSON(body) {
				body = jq.Quote(string(body))
			}
			if tokenOf != nil {
				g.token, _ = tokenOf.Text(ctx, body, resp.HeaderJSON()) // A failure is reported as no token.
			} else {
				g.token = cookieHeader(g.cookies.cookiesFor(resp.URL))
			}
			if g.token == "" {
				return fmt.Errorf("the answer holds no token at %s; %s", cmp.Or(cfg.Token, "Set-Cookie"), outline(body))
			}
			if lifetimeOf != nil {
				text, _ := lifetimeOf.Text(ctx, body) // Without a lifetime, the token serves until it is refused.
				seconds, _ := strconv.ParseFloat(text, 64)
				g.renewAt = renewalTime(time.Duration(min(seconds, 1e9) * float64(time.Second)))
			}
			return nil
		}
		resp, err := c.attempt(ctx, req, g)
		if err != nil {
			return grant{}, err
		}
		c.collectCookies(ctx, resp, g)
		return g, nil
	}, nil
}

// collectCookies visits the page on its own host that a login redirects to, as
// a browser would, since the session's cookie may be set or replaced there.
func (c *Client) collectCookies(ctx context.Context, login *Response, g grant) {
	target, err := login.URL.Parse(login.Header.Get("Location"))
	if err != nil || !isRedirect(login) {
		return
	}
	target = upgraded(login.URL, target)
	if sameOrigin(login.URL, target) {
		// The page may well be missing or forbidden. The requests that follow show whether the login worked.
		_, _ = c.attempt(ctx, Request{URL: target.String()}, g)
	}
}

// outline describes a login's answer by its fields and its message alone,
// since it may hold a token in a place that the configuration has missed.
func outline(body []byte) string {
	if jq.KindOf(body) != jq.Object {
		return "it is not a JSON object"
	}
	var fields []string
	for name, value := range jq.Members(body) {
		switch field := string(name); strings.ToLower(field) {
		case "code", "status", "error", "errcode", "errmsg", "message", "msg", "detail":
			fields = append(fields, field+": "+string(value))
		default:
			fields = append(fields, field)
		}
	}
	return "it has " + strings.Join(fields, ", ")
}

// HeaderJSON returns the response's headers for a jq expression: an object
// with names in lower case.
func (r *Response) HeaderJSON() []byte {
	headers := make(map[string]string, len(r.Header))
	for name, values := range r.Header {
		headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	encoded, _ := json.Marshal(headers) // Strings always encode.
	return encoded
}

func isJSON(body []byte) bool {
	return jsontext.Value(body).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
