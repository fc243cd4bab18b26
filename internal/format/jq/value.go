package jq

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"
)

var null = []byte("null")

// Value is a JSON value as bytes, as jq's tree, or both. Each form is made at
// most once, when it is first needed, so a Value is not for concurrent use.
type Value struct {
	raw    []byte
	tree   any
	parsed bool
}

// Raw wraps valid JSON without copying it.
func Raw(json []byte) Value { return Value{raw: bytes.TrimSpace(json)} }

// JSON returns the value's bytes.
func (v *Value) JSON() []byte {
	if v.raw == nil && v.parsed {
		v.raw, _ = gojq.Marshal(v.tree) // documented never to fail on jq's own values
	}
	return v.raw
}

// Kind is the type of a JSON value.
type Kind byte

// The kinds of JSON value.
const (
	Null Kind = iota
	Boolean
	Number
	String
	Array
	Object
)

// String words the kind to fit in a message.
func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "a string", "an array", "an object"}[k]
}

// KindOf returns the kind of a value that has no space before it.
func KindOf(value []byte) Kind {
	if len(value) == 0 {
		return Null
	}
	switch value[0] {
	case 'n':
		return Null
	case 't', 'f':
		return Boolean
	case '"':
		return String
	case '[':
		return Array
	case '{':
		return Object
	default:
		return Number
	}
}

// Text returns a string's content, a number or boolean as it is written, and
// "" for null. An array or an object is an error.
func Text(value []byte) (string, error) {
	text, err := TextBytes(value)
	return string(text), err
}

// TextBytes is Text without a copy: the result may share value's memory.
func TextBytes(value []byte) ([]byte, error) {
	switch kind := KindOf(value); kind {
	case Null:
		return nil, nil
	case String:
		return unquote(value), nil
	case Array, Object:
		return nil, fmt.Errorf("gives %s where text or a number is needed", kind)
	default:
		return value, nil
	}
}

// Quote returns text as a JSON string, as a variable's value for one.
func Quote(text string) []byte { return AppendQuote(nil, text) }

// AppendQuote appends text as a JSON string. Bytes that are not UTF-8 become
// U+FFFD.
func AppendQuote[Text ~string | ~[]byte](dst []byte, text Text) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // its only error reports that replacement
	return dst
}

func unquote(quoted []byte) []byte {
	if len(quoted) >= 2 && bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // half a surrogate pair becomes U+FFFD, as in jq
	return text
}
