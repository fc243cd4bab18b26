package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Auth holds the credentials of requests.
type Auth struct {
	// HTTP basic authentication.
	Basic *Basic `yaml:"basic"`
	// HTTP digest authentication.
	Digest *Basic `yaml:"digest"`
	// A fixed token, sent as "Authorization: Bearer".
	Bearer Secret `yaml:"bearer"`
	// A fixed key, sent in a header or the query.
	APIKey *APIKey `yaml:"api_key"`
	// OAuth2, with client credentials or a refresh token.
	OAuth2 *OAuth2 `yaml:"oauth2"`
	// A request that gives a token or a session cookie.
	Login *Login `yaml:"login"`
	// jq, on a JSON response with status 200: true when the token has expired.
	Expired string `yaml:"expired"`
	// A signature on each request.
	Sign *Sign `yaml:"sign"`
}

// Validate implements the loader's hook.
func (a *Auth) Validate() error {
	switch {
	case a.OAuth2 != nil && a.Login != nil:
		return errors.New("give one of oauth2 and login")
	case a.Basic != nil && a.Bearer != "":
		return errors.New("give one of basic and bearer, which use the same header")
	case a.Digest != nil && a.needsAuthorizationHeader():
		return At(errors.New("uses the Authorization header, as another kind given here does"), "digest")
	case a.Expired != "" && a.OAuth2 == nil && a.Login == nil:
		return At(errors.New("needs login or oauth2, to get a new token with"), "expired")
	}
	return checkJQ(a.Expired, "expired")
}

// needsAuthorizationHeader reports whether a kind other than digest fills that header.
func (a *Auth) needsAuthorizationHeader() bool {
	bearerLogin := a.Login != nil && a.Login.Token != "" && a.Login.Send.IsZero()
	return a.Basic != nil || a.Bearer != "" || a.OAuth2 != nil || bearerLogin
}

// Basic is a user name and a password.
type Basic struct {
	// The user's name.
	User string `yaml:"user"`
	// The user's password.
	Password Secret `yaml:"password"`
}

// APIKey is a fixed key.
type APIKey struct {
	// The key.
	Value Secret `yaml:"value,shorthand"`
	// The header that carries it. Default X-API-Key.
	Header string `yaml:"header"`
	// The query parameter that carries it, instead of a header.
	Query string `yaml:"query"`
}

// Validate implements the loader's hook.
func (k *APIKey) Validate() error {
	if k.Header != "" && k.Query != "" {
		return errors.New("give one of header and query")
	}
	return mustBeGiven(k.Value.Reveal(), "value")
}

// OAuth2 is the client credentials grant, or the refresh token grant.
type OAuth2 struct {
	// Where tokens are issued.
	TokenURL Secret `yaml:"token_url"`
	// The client's id.
	ClientID string `yaml:"client_id"`
	// The client's secret.
	ClientSecret Secret `yaml:"client_secret"`
	// A refresh token, to use in place of client credentials. Its successors are kept in the store.
	RefreshToken Secret `yaml:"refresh_token"`
	// The scopes to ask for.
	Scopes []string `yaml:"scopes"`
	// Further fields of the token request, such as audience.
	Params map[string]string `yaml:"params"`
}

// Validate implements the loader's hook.
func (o *OAuth2) Validate() error {
	// A refresh token among the params is spent like any other, so it needs the same care.
	if o.RefreshToken == "" && o.Params["grant_type"] == "refresh_token" {
		o.RefreshToken = Secret(o.Params["refresh_token"])
	}
	o.RefreshToken = Secret(strings.TrimSpace(o.RefreshToken.Reveal()))
	_, err := ParseURL(o.TokenURL.Reveal())
	return errors.Join(At(err, "token_url"), mustBeGiven(o.ClientID, "client_id"))
}

// Login is a request whose answer authorises the others.
type Login struct {
	Request `yaml:",inline"`
	// Headers of the login request.
	Headers Headers `yaml:"headers"`
	// jq, on the response and its $headers: the token. Default: the cookies that it sets.
	Token string `yaml:"token"`
	// jq, on the response: the token's life in seconds. Default: until it is refused.
	ExpiresIn string `yaml:"expires_in"`
	// Where requests carry {token}. Default: "Authorization: Bearer {token}", or the Cookie header.
	Send Placement `yaml:"send"`
}

// Validate implements the loader's hook.
func (l *Login) Validate() error {
	var err error
	if !l.Send.IsZero() {
		err = At(l.Send.check("token"), "send")
	}
	return errors.Join(err, checkJQ(l.Token, "token", "headers"), checkJQ(l.ExpiresIn, "expires_in"))
}

// Sign describes a signature.
type Sign struct {
	// md5, sha1, sha256 or sha512, or one of those after "hmac-".
	Algorithm string `yaml:"algorithm"`
	// The HMAC's key, and {secret} in the message.
	Secret Secret `yaml:"secret"`
	// The text that is signed, with placeholders such as {method}, {path}, {params} and {timestamp}.
	Message string `yaml:"message"`
	// hex (the default), HEX or base64.
	Encoding string `yaml:"encoding"`
	// Where requests carry {signature}, and any {timestamp} or {nonce}.
	Send Placement `yaml:"send"`
}

var stamps = []string{"timestamp", "timestamp_ms", "time", "date", "nonce", "token"}

// SetDefaults implements the loader's hook.
func (s *Sign) SetDefaults() { s.Encoding = "hex" }

// Validate implements the loader's hook.
func (s *Sign) Validate() error {
	s.Algorithm = strings.ToLower(s.Algorithm)
	parts := []string{
		"secret",
		"method",
		"host",
		"path",
		"query",
		"sorted_query",
		"params",
		"params_joined",
		"body",
		"body_md5",
		"body_sha256",
	}
	return errors.Join(
		At(
			OneOf(
				s.Algorithm, "md5", "sha1", "sha256", "sha512", "hmac-md5", "hmac-sha1", "hmac-sha256", "hmac-sha512",
			),
			"algorithm",
		),
		At(OneOf(s.Encoding, "hex", "HEX", "base64"), "encoding"),
		mustBeGiven(s.Secret.Reveal(), "secret"),
		mustBeGiven(s.Message, "message"),
		At(checkAuthPlaceholders(s.Message, append(parts, stamps...)), "message"),
		At(s.Send.check("signature", stamps...), "send"),
	)
}

// Placement lists values to add to a request.
type Placement struct {
	// Headers to set.
	Headers Headers `yaml:"headers"`
	// Query parameters to set.
	Query map[string]string `yaml:"query"`
	// Fields to add to a form or JSON body.
	Fields map[string]string `yaml:"fields"`
}

// IsZero reports whether nothing is placed.
func (p Placement) IsZero() bool { return len(p.values()) == 0 }

func (p Placement) values() (values []string) {
	for _, group := range []map[string]string{p.Headers, p.Query, p.Fields} {
		values = slices.AppendSeq(values, maps.Values(group))
	}
	return values
}

func (p Placement) check(needed string, optional ...string) error {
	text := strings.Join(p.values(), " ")
	if !strings.Contains(text, "{"+needed+"}") {
		return fmt.Errorf("needs {%s} in a value under headers, query or fields", needed)
	}
	return checkAuthPlaceholders(text, append([]string{needed}, optional...))
}

var authPlaceholder = regexp.MustCompile(`\{(\w+)\}`)

func checkAuthPlaceholders(text string, known []string) error {
	for _, m := range authPlaceholder.FindAllStringSubmatch(text, -1) {
		if !slices.Contains(known, m[1]) {
			return fmt.Errorf("unknown placeholder %s: use {%s}", m[0], strings.Join(known, "}, {"))
		}
	}
	return nil
}
