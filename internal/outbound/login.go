package outbound

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/expr"
)

type tokenFunc = func(context.Context) (token string, lifetime time.Duration, err error)

func (c *Client) login(cfg *config.Login) (tokenFunc, error) {
	tokenOf, tokenErr := config.OptionalJQ(cfg.Token, "token", "headers")
	lifetimeOf, lifetimeErr := config.OptionalJQ(cfg.ExpiresIn, "expires_in")
	if err := errors.Join(tokenErr, lifetimeErr); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (token string, lifetime time.Duration, err error) {
		req := RequestOf(&cfg.Request, cfg.Headers)
		req.wantsCookie = tokenOf == nil
		req.Inspect = func(resp *Response) error {
			token, lifetime = cookies(resp.Header), 0
			body := bytes.TrimSpace(resp.Body)
			if !isJSON(body) {
				body = expr.Quote(string(body))
			}
			if tokenOf != nil {
				token, _ = tokenOf.Text(ctx, body, resp.HeaderJSON()) // A failure is reported as no token.
			}
			if token == "" {
				return fmt.Errorf("the answer holds no token at %s; %s", cmp.Or(cfg.Token, "Set-Cookie"), outline(body))
			}
			if lifetimeOf != nil {
				text, _ := lifetimeOf.Text(ctx, body) // Without a lifetime, the token serves until it is refused.
				seconds, _ := strconv.ParseFloat(text, 64)
				lifetime = time.Duration(min(seconds, 1e9) * float64(time.Second))
			}
			return nil
		}
		_, err = c.attempt(ctx, req, "")
		return token, lifetime, err
	}, nil
}

// outline describes a login's answer by its fields and its message alone,
// since it may hold a token in a place that the configuration has missed.
func outline(body []byte) string {
	if expr.KindOf(body) != expr.Object {
		return "it is not a JSON object"
	}
	var fields []string
	for name, value := range expr.Members(body) {
		switch field := string(name); strings.ToLower(field) {
		case "code", "status", "error", "errcode", "errmsg", "message", "msg", "detail":
			fields = append(fields, field+": "+string(value))
		default:
			fields = append(fields, field)
		}
	}
	return "it has " + strings.Join(fields, ", ")
}

func cookies(header http.Header) string {
	var pairs []string
	for _, cookie := range (&http.Response{Header: header}).Cookies() {
		pairs = append(pairs, cookie.Name+"="+cookie.Value)
	}
	return strings.Join(pairs, "; ")
}

func (c *Client) clientCredentials() tokenFunc {
	cfg := c.auth.OAuth2
	flow := &clientcredentials.Config{
		ClientID:       cfg.ClientID,
		ClientSecret:   string(cfg.ClientSecret),
		TokenURL:       string(cfg.TokenURL),
		Scopes:         cfg.Scopes,
		EndpointParams: valuesOf(cfg.Params),
	}
	client := &http.Client{
		Transport:     c.trusted,
		Timeout:       c.timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return func(ctx context.Context) (string, time.Duration, error) {
		m, err := c.prepare(Request{URL: flow.TokenURL, Body: []byte(flow.EndpointParams.Encode())})
		if err == nil {
			err = c.pace(ctx)
		}
		if err != nil {
			return "", 0, err
		}
		token, err := flow.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
		if err == nil {
			return token.AccessToken, time.Until(token.Expiry), nil
		}
		secrets := c.secretsOf(m, nil, basicCredentials(url.QueryEscape(flow.ClientID), url.QueryEscape(flow.ClientSecret)))
		if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
			err = statusError(&Response{refused.Response.StatusCode, refused.Response.Header, refused.Body, m.url}, secrets)
		} else if failed, ok := errors.AsType[*url.Error](err); ok {
			err = &UnreachableError{Host: m.url.Host, Cause: failed.Err}
		}
		return "", 0, secrets.scrub(err)
	}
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

func valuesOf(fields map[string]string) url.Values {
	values := url.Values{}
	for name, value := range fields {
		values.Set(name, value)
	}
	return values
}

func isJSON(body []byte) bool {
	return jsontext.Value(body).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
