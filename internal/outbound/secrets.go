package outbound

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/config"
)

const (
	mask = "***"
	// maxScrubbed bounds the text searched for secrets. It is far more than is
	// shown, so that cutting never leaves half a secret in view.
	maxScrubbed = 64 << 10
	// minGuessed is the length from which a value of unknown meaning counts as
	// a secret, and minKnown the length from which a known one is searched for.
	minGuessed, minKnown = 6, 3
)

var (
	secretName = regexp.MustCompile(`(?i)key|token|secret|pass|pwd|sign|^sig$|auth|credential|cookie|session|^appid$`)
	// secretInitial matches names that may stand for a key or a password, but also for a page.
	secretInitial = regexp.MustCompile(`(?i)^(k|p|pw|pin)$`)
	plainHeader   = regexp.MustCompile(`^(Accept.*|Content-.*|User-Agent|Host|Idempotency-Key)$`)
	// bodyField finds a named value in JSON, a form or XML.
	bodyField = regexp.MustCompile(`"([\w.-]+)"\s*:\s*"((?:[^"\\]|\\.)*)"|([\w.-]+)=([^&\s"]+)|<([\w.:-]+)>([^<]+)`)
)

// NamesSecret reports whether a parameter or a header of this name is taken to
// carry a secret.
func NamesSecret(name string) bool { return secretName.MatchString(name) }

// secrets are what one request must not reveal. Users put keys anywhere in a
// URL, a header or a body, so all that could be one counts. The search runs
// only when there is something to report.
type secrets struct {
	known   []string
	cookies []*http.Cookie
	sent    message
	public  []string
}

func configuredSecrets(cfg config.HTTP, further []string) []string {
	found := slices.DeleteFunc(slices.Clone(further), func(text string) bool { return len(text) < minGuessed })
	a := cfg.Auth
	if a.Basic != nil {
		found = append(found, string(a.Basic.Password), basicCredentials(a.Basic.User, string(a.Basic.Password)))
	}
	if a.Digest != nil {
		found = append(found, string(a.Digest.Password))
	}
	if a.APIKey != nil {
		found = append(found, string(a.APIKey.Value))
	}
	if a.OAuth2 != nil {
		found = append(found, string(a.OAuth2.ClientSecret), string(a.OAuth2.RefreshToken))
	}
	if a.Sign != nil {
		found = append(found, string(a.Sign.Secret))
	}
	if proxy, err := url.Parse(string(cfg.Proxy)); err == nil {
		found = append(found, userSecrets(proxy.User)...)
	}
	return append(found, string(a.Bearer))
}

func (c *Client) secretsOf(m message, public []string) *secrets {
	return &secrets{known: slices.Clip(c.secrets), sent: m, public: public}
}

func (s *secrets) add(secret string) { s.known = append(s.known, secret) }

func basicCredentials(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

func userSecrets(user *url.Userinfo) []string {
	if user == nil {
		return nil
	}
	password, _ := user.Password()
	return []string{cmp.Or(password, user.Username()), basicCredentials(user.Username(), password)}
}

// values lists the secrets: those known, those with a telling name, and those that g takes for one.
func (s *secrets) values(g guess) []string {
	found := append(slices.Clone(s.known), userSecrets(s.sent.url.User)...)
	consider := func(name, value string, suspect func(string) bool) {
		named := secretName.MatchString(name) || secretInitial.MatchString(name) && isLong(value)
		if (named || suspect(value)) && !slices.Contains(s.public, value) {
			found = append(found, value)
		}
	}
	for _, cookie := range s.cookies {
		consider("", cookie.Value, g.header)
	}
	for segment := range strings.SplitSeq(s.sent.url.Path, "/") {
		consider("", segment, g.path)
	}
	for pair := range strings.SplitSeq(s.sent.url.RawQuery, "&") {
		name, value, named := strings.Cut(pair, "=")
		if !named {
			name, value = "", name
		}
		consider(name, unescaped(value), g.query)
		if strings.Contains(value, "+") && !slices.Contains(s.public, unescaped(value)) {
			consider(name, value, g.query)
		}
	}
	for name, values := range s.sent.header {
		if !plainHeader.MatchString(name) {
			for _, value := range values {
				consider(name, value, g.header)
				consider(name, value[strings.LastIndexAny(value, " =")+1:], g.header)
			}
		}
	}
	for _, m := range bodyField.FindAllStringSubmatch(string(s.sent.body[:min(len(s.sent.body), maxScrubbed)]), -1) {
		if name, value := m[1]+m[3]+m[5], m[2]+m[4]+m[6]; secretName.MatchString(name) {
			var unquoted string
			_ = json.Unmarshal([]byte(`"`+value+`"`), &unquoted) // Stays empty unless the value is JSON.
			found = append(found, value, unescaped(value), unquoted, html.UnescapeString(value))
		}
	}
	return slices.DeleteFunc(found, func(value string) bool { return len(value) < minKnown })
}

func unescaped(value string) string {
	if plain, err := url.QueryUnescape(value); err == nil {
		return plain
	}
	return value
}

// hide masks each of values in text, in the spellings that servers echo.
func hide(text string, values []string) string {
	var spellings []string
	for _, value := range values {
		quoted, _ := json.Marshal(value) // A string always encodes.
		inJSON := string(quoted[1 : len(quoted)-1])
		spellings = append(spellings, value, url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value),
			url.QueryEscape(url.QueryEscape(value)), inJSON, strings.ReplaceAll(inJSON, "/", `\/`))
	}
	slices.SortFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	for _, spelling := range spellings {
		text = strings.ReplaceAll(text, spelling, mask)
	}
	return text
}

func (s *secrets) foundIn(text string) bool {
	values := s.values(forOtherHosts)
	return hide(text, values) != text || hide(unescaped(text), values) != unescaped(text)
}

func (s *secrets) excerpt(text string, limit int) string {
	return oneLine(hide(text[:min(len(text), maxScrubbed)], s.values(forErrors)), limit)
}

// scrub returns err with a text that is free of secrets. Its causes stay
// reachable for errors.Is and errors.As, but are not for printing.
func (s *secrets) scrub(err error) error {
	if _, clean := errors.AsType[*StatusError](err); clean {
		return err
	}
	if refusal, ok := errors.AsType[*RefusalError](err); ok {
		return &RefusalError{Message: s.excerpt(refusal.Message, 200), expired: refusal.expired}
	}
	return &scrubbedError{text: s.excerpt(err.Error(), 600), cause: err}
}

type scrubbedError struct {
	text  string
	cause error
}

func (e *scrubbedError) Error() string { return e.text }
func (e *scrubbedError) Unwrap() error { return e.cause }

// Describe shows a request as it would be sent, with its secrets masked.
func (c *Client) Describe(req Request) string {
	m, err := c.prepare(req)
	if err != nil {
		return err.Error()
	}
	secrets := c.secretsOf(m, req.Public)
	if req.Link != nil {
		m.url = req.Link
	}
	m, err = c.authorize(m, mask, secrets)
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s", m.method, strings.ReplaceAll(m.url.String(), url.QueryEscape(mask), mask))
	for _, name := range slices.Sorted(maps.Keys(m.header)) {
		fmt.Fprintf(&text, "\n%s: %s", name, m.header.Get(name))
	}
	if len(m.body) > 0 {
		fmt.Fprintf(&text, "\n\n%s", m.body)
	}
	return hide(text.String(), secrets.values(forDisplay))
}
