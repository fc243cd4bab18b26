package template

import (
	"errors"
	"html"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/format/jq"
)

// Kind says what a text is, and so how its values are escaped.
type Kind int

// The kinds of text. Plain values are not escaped: net/http refuses a header
// that holds a control character.
const (
	Plain Kind = iota
	URL
	Form
	JSON
	XML
)

// KindOf returns the kind of a body with the given content type.
func KindOf(contentType string) Kind {
	contentType = strings.ToLower(contentType)
	switch {
	case strings.Contains(contentType, "json"):
		return JSON
	case strings.Contains(contentType, "xml"):
		return XML
	case strings.Contains(contentType, "urlencoded"):
		return Form
	}
	return Plain
}

type escaper func(out []byte, field *Field, v Value) []byte

var (
	pastHost   = regexp.MustCompile(`^[^:/?]+://[^/?]*[/?]`)
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)
)

// escaperAfter returns the escaper for a field that follows the given literal text.
func (k Kind) escaperAfter(literal string) (escaper, error) {
	switch {
	case k == URL && !pastHost.MatchString(literal):
		return nil, errors.New("a placeholder cannot stand in the host, which decides who gets the credentials")
	case k == Form, k == URL && strings.Contains(literal, "?"):
		return joining(escapeQuery), nil
	case k == URL:
		return joining(escapePath), nil
	case k == JSON && insideString(literal) && strings.HasSuffix(literal, `["`):
		return jsonStrings, nil
	case k == JSON && insideString(literal):
		return joining(escapeJSON), nil
	case k == JSON:
		return jsonValue(strings.HasSuffix(strings.TrimSpace(literal), "[")), nil
	case k == XML:
		return joining(html.EscapeString), nil
	}
	return joining(func(text string) string { return text }), nil
}

func joining(escape func(string) string) escaper {
	return func(out []byte, field *Field, v Value) []byte {
		for i, text := range v.Texts {
			if i > 0 && field.separator == "," {
				out = append(out, ',')
			} else if i > 0 {
				out = append(out, escape(field.separator)...)
			}
			out = append(out, escape(text)...)
		}
		return out
	}
}

// EncodeForm writes fields as a form, and leaves their placeholders in it.
func EncodeForm(fields map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		pair, placeholders := url.QueryEscape(name)+"=", placeholder.FindAllString(fields[name], -1)
		for i, literal := range placeholder.Split(fields[name], -1) {
			pair += url.QueryEscape(literal)
			if i < len(placeholders) {
				pair += placeholders[i]
			}
		}
		pairs = append(pairs, pair)
	}
	return strings.Join(pairs, "&")
}

// escapeQuery writes a space as %20, which more servers understand than "+".
func escapeQuery(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

func escapePath(text string) string {
	if text == "." || text == ".." {
		return strings.Repeat("%2E", len(text))
	}
	return url.PathEscape(text)
}

func escapeJSON(text string) string {
	quoted := jq.Quote(text)
	return string(quoted[1 : len(quoted)-1])
}

// jsonStrings makes ["{devices}"] a list of strings.
func jsonStrings(out []byte, _ *Field, v Value) []byte {
	for i, text := range v.Texts {
		if i > 0 {
			out = append(out, `","`...)
		}
		out = append(out, escapeJSON(text)...)
	}
	return out
}

// jsonValue writes a whole JSON value. A list brings its own brackets unless
// the template has them.
func jsonValue(bracketed bool) escaper {
	return func(out []byte, field *Field, v Value) []byte {
		brackets := field.Name == Devices && !bracketed
		if brackets {
			out = append(out, '[')
		}
		for i, text := range v.Texts {
			if i > 0 {
				out = append(out, ',')
			}
			switch {
			case text == "":
				out = append(out, "null"...)
			case !v.Quoted && jsonNumber.MatchString(text):
				out = append(out, text...)
			default:
				out = jq.AppendQuote(out, text)
			}
		}
		if brackets {
			out = append(out, ']')
		}
		return out
	}
}

func insideString(json string) (inside bool) {
	for i := 0; i < len(json); i++ {
		switch json[i] {
		case '\\':
			i++
		case '"':
			inside = !inside
		}
	}
	return inside
}
