package outbound

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/syncline/syncline/internal/config"
)

// An issuer is an OAuth2 token endpoint. It makes one request at a time.
type issuer struct {
	client *Client
	cfg    *config.OAuth2
	// flow remembers how the endpoint takes the client's secret.
	flow clientcredentials.Config
}

func (c *Client) oauth2(cfg *config.OAuth2) loginFunc {
	i := &issuer{client: c, cfg: cfg, flow: clientcredentials.Config{
		ClientID:     cfg.ClientID,
		ClientSecret: cfg.ClientSecret.Reveal(),
		TokenURL:     cfg.TokenURL.Reveal(),
		Scopes:       cfg.Scopes,
	}}
	if cfg.RefreshToken != "" {
		return newRefresher(i).login
	}
	return i.clientCredentials
}

func (i *issuer) clientCredentials(ctx context.Context) (grant, error) {
	if err := i.client.pace(ctx); err != nil {
		return grant{}, err
	}
	token, err := i.ask(ctx, "")
	if err != nil {
		return grant{}, err
	}
	return grant{token: token.AccessToken, renewAt: renewalTime(time.Until(token.Expiry))}, nil
}

// ask requests a token, in exchange for the refresh token if one is given.
func (i *issuer) ask(ctx context.Context, refreshToken string) (*oauth2.Token, error) {
	params := url.Values{}
	for name, value := range i.cfg.Params {
		params.Set(name, value)
	}
	if refreshToken != "" {
		params.Set("grant_type", "refresh_token")
		params.Set("refresh_token", refreshToken)
	}
	m, err := i.client.prepare(Request{URL: i.flow.TokenURL, Body: []byte(params.Encode())})
	if err != nil {
		return nil, err
	}
	client := &http.Client{
		Transport:     i,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	i.flow.EndpointParams = params
	token, err := i.flow.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err == nil {
		return token, nil
	}
	secrets := i.client.secretsOf(m, nil)
	secrets.add(refreshToken)
	secrets.add(basicCredentials(url.QueryEscape(i.flow.ClientID), url.QueryEscape(i.flow.ClientSecret)))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		err = statusError(&Response{refused.Response.StatusCode, refused.Response.Header, refused.Body, m.url}, secrets)
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return nil, secrets.scrub(err)
}

// RoundTrip sends the library's request as the client sends any other, with the configured headers.
func (i *issuer) RoundTrip(req *http.Request) (*http.Response, error) {
	defer req.Body.Close()
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	m := message{method: req.Method, url: req.URL, header: req.Header.Clone(), body: body}
	for name, values := range i.client.header {
		if m.header[name] == nil && !isOnlyForData(name, values[0]) {
			m.header[name] = values
		}
	}
	resp, err := i.client.exchange(req.Context(), i.client.trusted, m)
	if err != nil {
		return nil, err
	}
	answer := io.NopCloser(bytes.NewReader(resp.Body))
	return &http.Response{StatusCode: resp.Status, Header: resp.Header, Body: answer}, nil
}

// isOnlyForData reports whether a configured header would be untrue of a token request.
func isOnlyForData(name, value string) bool {
	return name == "Host" || strings.HasPrefix(name, "Content-") || name == "Accept" && !strings.Contains(value, "json")
}
