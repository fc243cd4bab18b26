package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync"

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

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

func (v *Value) parse() error {
	if v.parsed {
		return nil
	}
	d, _ := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(d)
	d.Reset(bytes.NewBuffer(v.raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	tree, err := readTree(d)
	if err != nil {
		return fmt.Errorf("input is not JSON: %w", err)
	}
	v.tree, v.parsed = tree, true
	return nil
}

// readTree builds the value that gojq works on, with numbers left as text.
func readTree(d *jsontext.Decoder) (any, error) {
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	case '[':
		array := []any{}
		for d.PeekKind() != ']' {
			element, err := readTree(d)
			if err != nil {
				return nil, err
			}
			array = append(array, element)
		}
		_, err = d.ReadToken()
		return array, err
	case '{':
		object := map[string]any{}
		for {
			if token, err = d.ReadToken(); err != nil || token.Kind() == '}' {
				return object, err
			}
			name := token.String()
			if object[name], err = readTree(d); err != nil {
				return nil, err
			}
		}
	default:
		return nil, nil
	}
}

// Kind is the type of a JSON value, worded to fit in a message.
type Kind string

// The kinds of JSON value.
const (
	Null    Kind = "null"
	Boolean Kind = "a boolean"
	Number  Kind = "a number"
	String  Kind = "a string"
	Array   Kind = "an array"
	Object  Kind = "an object"
)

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
