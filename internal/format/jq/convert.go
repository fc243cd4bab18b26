package jq

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/itchyny/gojq"
)

// The reshapes here make numbers of a row's members, in a half to a fifth of jq's time (decode's
// BenchmarkDecode). They give the very bytes that jq would: keys are sorted, and texts are written anew.

// A conversion is a call of number with constant arguments.
type conversion struct {
	missing []any
	sign    any
}

// conversionOf returns nil for a query that is no conversion.
func conversionOf(q *gojq.Query) *conversion {
	arguments, ok := callOf(q, "number")
	if !ok || len(arguments) > 2 {
		return nil
	}
	var values [2][]any
	for i, argument := range arguments {
		values[i], ok = listOf(argument, constant)
		if !ok {
			return nil
		}
	}
	switch missing, signs := values[0], values[1]; len(signs) {
	case 0:
		return &conversion{missing, nil}
	case 1:
		return &conversion{missing, signs[0]}
	default:
		return nil
	}
}

// constant returns the text, number or null that a query spells as JSON does.
func constant(q *gojq.Query) (value any, ok bool) {
	text := []byte(q.String())
	if !json.Valid(text) || KindOf(text) > String {
		return nil, false
	}
	return treeOf(text), true
}

// apply returns nil where number fails, so that jq words the error.
func (c *conversion) apply(value []byte) []byte {
	number, err := readNumber(treeOf(value), c.missing, c.sign)
	if err != nil {
		return nil
	}
	if digits, ok := number.(json.Number); ok {
		return []byte(digits)
	}
	return appendMarshalled(nil, number)
}

// convertedPath divides .a.b | number, also in parentheses. The conversion is
// nil for a plain path, and ok is false for anything else.
func convertedPath(q *gojq.Query) (p path, c *conversion, ok bool) {
	p, rest := splitPath(q)
	if rest == nil {
		return p, nil, true
	}
	if inner := unwrapped(q); inner != q {
		return convertedPath(inner)
	}
	c = conversionOf(rest)
	return p, c, c != nil
}

// unwrapped returns what a query has in parentheses, or else the query.
func unwrapped(q *gojq.Query) *gojq.Query {
	if t := bareTerm(q, gojq.TermTypeQuery); t != nil {
		return t.Query
	}
	return q
}

// updating recognises (.a, .b) |= number, and several such in a pipe.
func updating(q *gojq.Query) reshape {
	if defines(q) {
		return nil
	}
	if q.Op == gojq.OpPipe {
		first, second := updating(q.Left), updating(q.Right)
		if first == nil || second == nil {
			return nil
		}
		return func(object []byte) []byte {
			if updated := first(object); updated != nil {
				return second(updated)
			}
			return nil
		}
	}
	if q.Op != gojq.OpModify {
		return nil
	}
	names, plain := listOf(unwrapped(q.Left), fieldName)
	c := conversionOf(q.Right)
	if !plain || c == nil {
		return nil
	}
	return func(object []byte) []byte { return c.update(object, names) }
}

type rawMember struct{ name, value []byte }

func (c *conversion) update(object []byte, names []string) []byte {
	members := make([]rawMember, 0, 16)
	for name, value, end := nextMember(object, 0); value != nil; name, value, end = nextMember(object, end) {
		members = append(members, rawMember{name, value})
	}
	for _, name := range names {
		at := slices.IndexFunc(members, func(m rawMember) bool { return string(m.name) == name })
		if at < 0 {
			return nil
		}
		members[at].value = c.apply(members[at].value)
		if members[at].value == nil {
			return nil
		}
	}
	return sortedObject(members, len(object))
}

// sortedObject writes members as jq does. It returns nil if two share a name.
func sortedObject(members []rawMember, likelySize int) []byte {
	slices.SortFunc(members, func(a, b rawMember) int { return bytes.Compare(a.name, b.name) })
	object := append(make([]byte, 0, likelySize), '{')
	for i, m := range members {
		if i > 0 {
			if bytes.Equal(m.name, members[i-1].name) {
				return nil
			}
			object = append(object, ',')
		}
		if isPlainText(m.name) {
			object = AppendQuote(object, m.name)
		} else {
			object = appendMarshalled(object, string(m.name))
		}
		object = append(object, ':')
		if kind := KindOf(m.value); kind < String || kind == String && isPlainText(m.value[1:len(m.value)-1]) {
			object = append(object, m.value...)
		} else {
			object = appendMarshalled(object, treeOf(m.value))
		}
	}
	return append(object, '}')
}

// isPlainText reports whether text is ASCII that needs no escape.
func isPlainText(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c < ' ' || c > '~' || c == '"' || c == '\\' })
}

func appendMarshalled(dst []byte, tree any) []byte {
	value := Value{tree: tree, parsed: true}
	return append(dst, value.JSON()...)
}
