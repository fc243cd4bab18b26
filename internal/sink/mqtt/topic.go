package mqtt

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/sink"
)

// maxLevels is the most levels in a topic; past it, a common broker hangs up.
const maxLevels = 200

// topic is a parsed template.
type topic []part

// part is one of: literal text, the id, the device, or an expression.
type part struct {
	literal    string
	id, device bool
	value      *jq.Expr
}

func parseTopic(text string, spec sink.Spec) (t topic, err error) {
	if text == "" {
		return nil, config.ErrRequired
	}
	for text != "" {
		literal, rest, opened := strings.Cut(text, "{")
		if strings.ContainsFunc(literal, forbidden) || strings.Contains(literal, "}") {
			return nil, errors.New("cannot hold +, #, a control character or a stray }")
		}
		t = append(t, part{literal: literal})
		if !opened {
			break
		}
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return nil, errors.New("has a { without its }")
		}
		field, err := parsePart(strings.TrimSpace(name), spec)
		if err != nil {
			return nil, err
		}
		t, text = append(t, field), after
	}
	return t, nil
}

func parsePart(name string, spec sink.Spec) (p part, err error) {
	switch {
	case name == "id":
		p.id = true
	case name == "device":
		p.device, p.value = true, jq.MustCompile(".device?")
	case name == "collection":
		p.literal = spec.Collection
	case name == "node":
		p.literal = string(appendLevel(nil, spec.Node, false))
	case strings.HasPrefix(name, ".") || strings.HasPrefix(name, "$"):
		p.value, err = config.SinkJQ(name)
	default:
		err = fmt.Errorf(
			"unknown placeholder {%s}: use {id}, {device}, {collection}, {node}, or jq on the row such as {.values.kind}",
			name,
		)
	}
	return p, err
}

// namesOneRecord reports whether a record's topic is its own, and is known without its data.
func (t topic) namesOneRecord() bool {
	return slices.ContainsFunc(t, func(p part) bool { return p.id }) &&
		!slices.ContainsFunc(t, func(p part) bool { return p.value != nil && !p.device })
}

func (t topic) render(ctx context.Context, in *sink.Input) ([]byte, error) {
	name := make([]byte, 0, 32+len(in.ID))
	for _, p := range t {
		switch {
		case p.id:
			name = appendLevel(name, in.ID, true)
		case p.value != nil:
			text, err := p.text(ctx, in)
			if err != nil {
				return nil, fmt.Errorf("topic: %w", err)
			}
			name = appendLevel(name, text, false)
		default:
			name = append(name, p.literal...)
		}
	}
	if len(name) > math.MaxUint16 || strings.Count(string(name), "/") >= maxLevels {
		return nil, fmt.Errorf("topic: has more than %d bytes or %d levels", math.MaxUint16, maxLevels)
	}
	return name, nil
}

// text takes a reading's device from its id, which a delete still has.
func (p part) text(ctx context.Context, in *sink.Input) (string, error) {
	if p.device {
		if device, _, isReading := reading.ParseID(in.ID); isReading {
			return device, nil
		}
	}
	text, err := in.Text(ctx, p.value)
	if in.Deleted && err != nil {
		return "", nil
	}
	return text, err
}

// appendLevel percent-encodes whatever would change a topic's shape or meaning.
func appendLevel(name []byte, text string, keepSlashes bool) []byte {
	if text == "" {
		return append(name, '_')
	}
	for _, r := range text {
		if !forbidden(r) && r != '%' && (r != '/' || keepSlashes) && (r != '$' || len(name) > 0) {
			name = utf8.AppendRune(name, r)
			continue
		}
		for _, b := range []byte(string(r)) {
			name = fmt.Appendf(name, "%%%02X", b)
		}
	}
	return name
}

// forbidden reports the wildcards, and the characters over which a broker may hang up.
func forbidden(r rune) bool {
	return r == '+' || r == '#' || unicode.IsControl(r) ||
		r > unicode.MaxLatin1 && unicode.Is(unicode.Noncharacter_Code_Point, r)
}
