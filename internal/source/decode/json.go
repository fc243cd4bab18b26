package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/syncline/syncline/internal/format/jq"
)

var verbatim = []jsontext.Options{
	jsontext.AllowDuplicateNames(true),
	jsontext.PreserveRawStrings(true),
	jsontext.AllowInvalidUTF8(true),
}

// fromJSON takes the spaces out of text, in its own memory.
func fromJSON(text []byte) ([]byte, error) {
	valid, err := validJSON(text)
	if err == nil {
		return appendCompact(valid[:0], valid), nil
	}
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !malformed:
		return nil, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("the response's JSON is cut short after %d bytes", len(text))
	default:
		line := 1 + bytes.Count(text[:min(syntax.ByteOffset, int64(len(text)))], []byte("\n"))
		return nil, fmt.Errorf(
			"the response is not JSON: %w on line %d, byte %d; it starts %s", syntax.Err, line, syntax.ByteOffset,
			Excerpt(text),
		)
	}
}

// hasJSONLines reports whether text, which is trimmed, has a whole value on its
// first line and more after it.
func hasJSONLines(text []byte) bool {
	first, _, more := bytes.Cut(text, []byte("\n"))
	return more && isValid(nonFiniteToNull(first))
}

func fromNDJSON(text []byte, size int, yield func(array []byte, last bool) error) error {
	rows := newRowArray(len(text), size)
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if err := rows.makeRoom(yield); err != nil {
			return err
		}
		if valid, err := validJSON(line); err == nil {
			rows.good = append(appendCompact(rows.good, valid), ',')
			continue
		}
		// A bad first line is not NDJSON at all, and a bad last one was cut short.
		if rows.empty() || line[len(line)-1] != '\n' {
			return fmt.Errorf("line %d of the response is not JSON: %s", number, Excerpt(line))
		}
		rows.setAside(fmt.Sprintf("line %d is not JSON", number), string(bytes.TrimSpace(line)))
	}
	return yield(rows.document(), true)
}

// unreadable starts a row that stands for a malformed line. Such rows lead the
// document, where scan takes them off before any expression can drop them.
const unreadable = `{"syncline:unreadable":`

// rowArray builds the document of a line-based format, as arrays of about size
// bytes. Each row in it ends with a comma.
type rowArray struct {
	good, bad []byte
	size      int
	// passed counts the bytes of the good rows in earlier arrays.
	passed int64
}

// newRowArray takes the likely size of all rows.
func newRowArray(likely, size int) rowArray {
	const lastRow = 1 << 10
	if likely > size {
		likely = size + lastRow
	}
	return rowArray{good: append(make([]byte, 0, likely+2), '['), size: size}
}

func (a *rowArray) written() int64 { return a.passed + int64(len(a.good)-1) }

func (a *rowArray) empty() bool { return a.written() == 0 }

// makeRoom yields the array if it is full, and starts another.
func (a *rowArray) makeRoom(yield func(array []byte, last bool) error) error {
	if len(a.good)-1+len(a.bad) <= a.size {
		return nil
	}
	passed := a.written()
	if err := yield(a.document(), false); err != nil {
		return err
	}
	*a = newRowArray(math.MaxInt, a.size)
	a.passed = passed
	return nil
}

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
	rows := newRowArray(len(doc), len(doc))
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
