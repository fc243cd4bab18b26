package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/syncline/syncline/internal/format/template"
)

// The content types of request bodies.
const (
	FormType = "application/x-www-form-urlencoded"
	JSONType = "application/json"
)

// HTTP says how to reach another system's server.
type HTTP struct {
	// Headers sent with every request.
	Headers Headers `yaml:"headers"`
	// Credentials. Kinds may be combined.
	Auth Auth `yaml:"auth"`
	// A private CA, a pinned certificate, or a client certificate.
	TLS TLS `yaml:"tls"`
	// An http://, https:// or socks5:// proxy. Default: HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
	Proxy Secret `yaml:"proxy"`
	// The time allowed for one request and its whole response. Default 1m.
	Timeout Duration `yaml:"timeout"`
}

// Validate implements the loader's hook.
func (h *HTTP) Validate() error {
	if h.Proxy == "" {
		return nil
	}
	proxy, err := url.Parse(h.Proxy.Reveal())
	mistaken := err != nil || proxy.Host == "" || OneOf(proxy.Scheme, "http", "https", "socks5", "socks5h") != nil
	return refuse(mistaken, "must be a URL that starts with http://, https:// or socks5://", "proxy")
}

// Headers are HTTP headers by name.
type Headers map[string]string

// Validate implements the loader's hook.
func (h Headers) Validate() error {
	var errs []error
	given := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(h)) {
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			errs = append(errs, At(errors.New("is not the name of a header"), name))
		case !httpguts.ValidHeaderFieldValue(strings.TrimSpace(h[name])):
			errs = append(errs, At(errors.New("holds a line break or another control character"), name))
		case given[strings.ToLower(name)]:
			errs = append(errs, At(errors.New("is given twice, in different letter case"), name))
		}
		given[strings.ToLower(name)] = true
	}
	return errors.Join(errs...)
}

// Header returns the headers as package http has them.
func (h Headers) Header() http.Header {
	header := make(http.Header, len(h))
	for name, value := range h {
		header.Set(name, strings.TrimSpace(value))
	}
	return header
}

// Request is one HTTP request.
type Request struct {
	// The address.
	URL Secret `yaml:"url"`
	// Default: GET, or POST if there is a body.
	Method string `yaml:"method"`
	// The body, as text.
	Body Secret `yaml:"body"`
	// The body, as the fields of a form.
	Form map[string]string `yaml:"form"`
	// The body, as a value to send as JSON.
	JSON JSON `yaml:"json"`
}

// Validate implements the loader's hook.
func (r *Request) Validate() error {
	if r.URL == "" {
		return At(ErrRequired, "url")
	}
	if _, err := ParseURL(template.Blank(r.URL.Reveal())); err != nil {
		return At(err, "url")
	}
	if r.Body != "" && r.Form != nil || (r.Body != "" || r.Form != nil) && r.JSON != nil {
		return errors.New("give one of body, form and json")
	}
	r.Method = strings.ToUpper(r.Method)
	if body, _ := r.Content(); body != "" {
		r.Method = cmp.Or(r.Method, http.MethodPost)
	}
	r.Method = cmp.Or(r.Method, http.MethodGet)
	return At(OneOf(r.Method, http.MethodGet, http.MethodPost, http.MethodPut), "method")
}

var (
	jsonStart = regexp.MustCompile(`^\s*(\[|\{\s*["}])`)
	formStart = regexp.MustCompile(`^[\w.%\[\]-]+=`)
)

// Content returns the body, with any placeholders left in, and the content
// type that it has unless a header says otherwise.
func (r *Request) Content() (body, contentType string) {
	body = r.Body.Reveal()
	switch {
	case r.JSON != nil:
		return string(r.JSON), JSONType
	case r.Form != nil:
		return template.EncodeForm(r.Form), FormType
	case body == "":
		return "", ""
	case jsonStart.MatchString(body):
		return body, JSONType
	case formStart.MatchString(body):
		return strings.TrimSpace(body), FormType
	case strings.HasPrefix(strings.TrimSpace(body), "<"):
		return body, "text/xml; charset=utf-8"
	}
	return body, "text/plain; charset=utf-8"
}

// ParseURL reads an http or https address, and escapes what a browser would in
// its query. Its error never quotes the text, which may hold a key.
func ParseURL(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if _, badEscape := errors.AsType[url.EscapeError](err); badEscape {
		return nil, errors.New("is not a URL: write % as %25")
	}
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("must be a URL that starts with http:// or https://")
	}
	if strings.HasSuffix(address.Host, ":") {
		return nil, errors.New("has a colon after the host, but no port")
	}
	var query strings.Builder
	for _, b := range []byte(address.RawQuery) {
		if b <= ' ' || b > '~' || strings.IndexByte(`"<>{}|`, b) >= 0 {
			fmt.Fprintf(&query, "%%%02X", b)
		} else {
			query.WriteByte(b)
		}
	}
	address.RawQuery = query.String()
	return address, nil
}
