package config

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"net/http"
	"slices"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/template"
	"github.com/syncline/syncline/internal/format/timetext"
)

// Paged says how a platform hands out more rows than one response holds.
type Paged struct {
	// The platform's cap on the rows of a response. A full one is paged or split until complete.
	Limit int `yaml:"limit"`
	// How to get the next page. {page} or {offset} in the request, or a Link header, needs nothing here.
	Paging Paging `yaml:"paging"`
}

// Paging finds the next page. Its expressions can read $headers.
type Paging struct {
	// jq, on a response: the link to the next page.
	Next string `yaml:"next"`
	// jq, on a response: the {cursor} of the next page.
	Cursor string `yaml:"cursor"`
	// jq, on a response: whether another page follows.
	More string `yaml:"more"`
	// The first {page}. Default 1.
	FirstPage int `yaml:"first_page"`
	// The most requests for one query. Default 10000.
	MaxPages int `yaml:"max_pages"`
}

// SetDefaults implements the loader's hook.
func (p *Paging) SetDefaults() { p.FirstPage, p.MaxPages = 1, 10_000 }

// CompiledRequest is a source's request, ready for use. What is optional may be nil.
type CompiledRequest struct {
	URL, Body                 *template.Template
	Headers                   map[string]*template.Template
	TimeFormat                timetext.Format
	Error, Next, Cursor, More *jq.Expr
}

// Fields yields every placeholder.
func (c *CompiledRequest) Fields() iter.Seq[*template.Field] {
	return func(yield func(*template.Field) bool) {
		for _, t := range slices.AppendSeq([]*template.Template{c.URL, c.Body}, maps.Values(c.Headers)) {
			for i := range t.Fields {
				if !yield(&t.Fields[i]) {
					return
				}
			}
		}
	}
}

// Uses reports whether the request holds the named placeholder.
func (c *CompiledRequest) Uses(name string) bool {
	for field := range c.Fields() {
		if field.Name == name {
			return true
		}
	}
	return false
}

// CompileRequest checks and compiles the keys that make a source's requests.
func (s *Source) CompileRequest() (*CompiledRequest, error) {
	var errs []error
	parse := func(text string, kind template.Kind, key ...string) *template.Template {
		t, err := template.Parse(text, kind)
		errs = append(errs, At(err, key...))
		return t
	}
	jq := func(source, key string) *jq.Expr {
		e, err := OptionalJQ(source, key, "headers")
		errs = append(errs, At(err, "paging"))
		return e
	}
	body, contentType := s.Content()
	header := s.Headers.Header()
	contentType = cmp.Or(header.Get("Content-Type"), contentType)
	if contentType != "" {
		header.Set("Content-Type", contentType)
	}
	c := &CompiledRequest{
		URL:     parse(s.URL.Reveal(), template.URL, "url"),
		Body:    parse(body, template.KindOf(contentType), s.bodyKey()),
		Headers: map[string]*template.Template{},
		Next:    jq(s.Paging.Next, "next"), Cursor: jq(s.Paging.Cursor, "cursor"), More: jq(s.Paging.More, "more"),
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		c.Headers[name] = parse(header.Get(name), template.Plain, "headers", name)
	}
	var formatErr, jqErr error
	c.TimeFormat, formatErr = timetext.ParseFormat(s.TimeFormat)
	c.Error, jqErr = OptionalJQ(s.Error, "error")
	if err := errors.Join(append(errs, At(formatErr, "time_format"), jqErr)...); err != nil {
		return nil, err
	}
	return c, s.check(c)
}

func (r *Request) bodyKey() string {
	if r.JSON != nil {
		return "json"
	} else if r.Form != nil {
		return "form"
	}
	return "body"
}

func (p *Paged) check(c *CompiledRequest) error {
	switch {
	case p.Limit < 0:
		return At(errors.New(aboveZero), "limit")
	case p.Limit == 0 && c.Uses(template.Limit):
		return At(errors.New("is required, since the request has {limit}"), "limit")
	case c.Next != nil && c.Cursor != nil:
		return At(errors.New("give one of next and cursor"), "paging")
	case c.Cursor == nil && c.Uses(template.Cursor):
		return At(errors.New("is required, since the request has {cursor}"), "paging", "cursor")
	case c.Cursor != nil && !c.Uses(template.Cursor):
		return At(errors.New("needs {cursor} in the request"), "paging", "cursor")
	}
	return At(between(p.Paging.MaxPages, 1, 1_000_000), "paging", "max_pages")
}

// Connection returns the settings that a source's logins and discovery share
// with its queries: all but the headers that depend on a query.
func (s *Source) Connection() HTTP {
	shared := s.HTTP
	shared.Headers = maps.Clone(s.Headers)
	maps.DeleteFunc(shared.Headers, func(name, value string) bool {
		return template.Blank(value) != value || http.CanonicalHeaderKey(name) == "Content-Type"
	})
	return shared
}
