package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/syncline/syncline/internal/format/jq"
)

var verbatim = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true)}

// isCompact recognises most JSON that needs no copy: that with no space, even in its strings.
func isCompact(text []byte) bool {
	for _, space := range []byte(" \n\t\r") {
		if bytes.IndexByte(text, space) >= 0 {
			return false
		}
	}
	return jsontext.Value(text).IsValid(verbatim...)
}

func fromJSON(text []byte) ([]byte, error) {
	if doc := bytes.TrimSuffix(text, []byte("\n")); isCompact(doc) {
		return doc, nil
	}
	doc, err := appendCompact(make([]byte, 0, len(text)), text)
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !malformed:
		return doc, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("the response's JSON is cut short after %d bytes", len(text))
	default:
		line := 1 + bytes.Count(text[:min(syntax.ByteOffset, int64(len(text)))], []byte("\n"))
		return nil, fmt.Errorf("the response is not JSON: %w on line %d, byte %d; it starts %s", syntax.Err, line, syntax.ByteOffset, Excerpt(text))
	}
}

// hasJSONLines reports whether text, which is trimmed, has a whole value on its
// first line and more after it.
func hasJSONLines(text []byte) bool {
	first, _, more := bytes.Cut(text, []byte("\n"))
	isValid := func(line []byte) bool { return jsontext.Value(line).IsValid(verbatim...) }
	return more && (isValid(first) || isValid(nonFiniteToNull(first)))
}

func fromNDJSON(text []byte) ([]byte, error) {
	rows := newRowArray(len(text))
	number := 0
	for line := range bytes.Lines(text) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		grown, err := appendCompact(rows.good, line)
		if err == nil {
			rows.good = append(grown, ',')
			continue
		}
		// A bad first line is not NDJSON at all, and a bad last one was cut short.
		if rows.empty() || line[len(line)-1] != '\n' {
			return nil, fmt.Errorf("line %d of the response is not JSON: %s", number, Excerpt(line))
		}
		rows.setAside(fmt.Sprintf("line %d is not JSON", number), string(bytes.TrimSpace(line)))
	}
	return rows.document(), nil
}

// unreadable starts a row that stands for a malformed line. Such rows lead the
// document, where Rows takes them off before any expression can drop them.
const unreadable = `{"syncline:unreadable":`

// rowArray builds the document of a line-based format. Each row in it ends with a comma.
type rowArray struct{ good, bad []byte }

func newRowArray(size int) rowArray { return rowArray{good: append(make([]byte, 0, size+2), '[')} }

func (a *rowArray) empty() bool { return len(a.good) == 1 }

func (a *rowArray) setAside(cause, text string) {
	a.bad = jq.AppendQuote(append(a.bad, unreadable...), cause)
	a.bad = append(jq.AppendQuote(append(a.bad, `,"text":`...), text), "},"...)
}

func (a *rowArray) document() []byte {
	doc := a.good
	if a.bad != nil {
		doc = append(append([]byte("["), a.bad...), a.good[1:]...)
	}
	return append(bytes.TrimSuffix(doc, []byte(",")), ']')
}

// splitUnreadable separates the rows that stand for malformed lines from the
// rest of a document.
func splitUnreadable(doc []byte) (bad [][]byte, rest []byte) {
	if !bytes.HasPrefix(doc, []byte("["+unreadable)) {
		return nil, doc
	}
	rows := newRowArray(len(doc))
	for row := range jq.Elements(doc) {
		if unreadableCause(row) != nil {
			bad = append(bad, row)
		} else {
			rows.good = append(append(rows.good, row...), ',')
		}
	}
	return bad, rows.document()
}

func unreadableCause(row []byte) error {
	if !bytes.HasPrefix(row, []byte(unreadable)) {
		return nil
	}
	cause, _ := jq.Text(jq.Member(row, "syncline:unreadable")) // no text is still a cause
	return errors.New(cause)
}
