package decode

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

func isValid(text []byte) bool { return jsontext.Value(text).IsValid(verbatim...) }

// validJSON returns text, or a mended copy. Only text that is not valid as it
// stands is searched for NaN and Infinity.
func validJSON(text []byte) ([]byte, error) {
	if isValid(text) {
		return text, nil
	}
	text = nonFiniteToNull(text)
	if isValid(text) {
		return text, nil
	}
	_, err := jsontext.AppendFormat(nil, text, verbatim...) // It says where the fault is.
	return nil, err
}

// appendCompact appends valid JSON without its spaces. It is safe for dst to be valid[:0].
func appendCompact(dst, valid []byte) []byte {
	if trimmed := bytes.TrimSpace(valid); !hasSpace(trimmed) {
		return append(dst, trimmed...)
	}
	copied, inString := 0, false
	for i := 0; i < len(valid); i++ {
		switch c := valid[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case c <= ' ' && !inString:
			if copied < i {
				dst = append(dst, valid[copied:i]...)
			}
			copied = i + 1
		}
	}
	return append(dst, valid[copied:]...)
}

func hasSpace(text []byte) bool {
	return slices.ContainsFunc([]byte(" \n\t\r"), func(space byte) bool { return bytes.IndexByte(text, space) >= 0 })
}

// nonFiniteToNull returns text with null for each bare NaN and Infinity in an
// array or an object.
func nonFiniteToNull(text []byte) (mended []byte) {
	copied, inString := 0, false
	var previous byte // the last that is not space
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString, c <= ' ':
			continue
		case previous == ':' || previous == ',' || previous == '[':
			if size := nonFiniteSize(text[i:]); size > 0 {
				if mended == nil {
					mended = make([]byte, 0, len(text)+len(text)/8)
				}
				mended = append(append(mended, text[copied:i]...), "null"...)
				copied = i + size
			}
		}
		previous = text[min(i, len(text)-1)]
	}
	if mended == nil {
		return text
	}
	return append(mended, text[copied:]...)
}

// nonFiniteSize returns the length of the NaN or Infinity that text starts with, or 0.
func nonFiniteSize(text []byte) int {
	sign := 0
	if text[0] == '-' || text[0] == '+' {
		sign = 1
	}
	for _, word := range [...]string{"nan", "infinity", "inf"} {
		if end := sign + len(word); end <= len(text) && strings.EqualFold(string(text[sign:end]), word) {
			return end
		}
	}
	return 0
}

// jsonpCall also matches the guard that some servers put first: typeof f === 'function' && f(.
var jsonpCall = regexp.MustCompile(`^(?:/\*\*/)?[\w$. ='&]+\(\s*[\[{]`)

func isJSONP(trimmed []byte) bool { return jsonpCall.Match(trimmed[:min(len(trimmed), 512)]) }

// fromJSONP also takes plain JSON, in which a platform may report its errors.
func fromJSONP(trimmed []byte) ([]byte, error) {
	if !isJSONP(trimmed) {
		return fromJSON(trimmed)
	}
	_, argument, _ := bytes.Cut(trimmed, []byte("("))
	return fromJSON(bytes.TrimSuffix(bytes.TrimRight(argument, "; \t\r\n"), []byte(")")))
}
