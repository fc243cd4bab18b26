package transfer

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/numtext"
)

// guard before a cell makes a spreadsheet take it for text, not a formula.
const guard = "'"

func needsGuard(text string) bool {
	switch first, _ := utf8.DecodeRuneInString(text); first {
	case '=', '+', '@', '\'', '＝', '＋', '－', '＠':
		return true
	case '-':
		return !numtext.IsJSON(text)
	default:
		return false
	}
}

// cellOf shows a JSON value as a spreadsheet should, and as it reads back:
// without the spaces around it or a carriage return.
func cellOf(value []byte) string {
	if jq.KindOf(value) != jq.String {
		return string(value)
	}
	text, _ := jq.Text(value) // a string always has text
	text = strings.ReplaceAll(strings.TrimSpace(text), "\r", "")
	if needsGuard(text) {
		return guard + text
	}
	return text
}

// idCell is exact, so it quotes as JSON what cellOf would change.
func idCell(id string) string {
	if id != strings.TrimSpace(id) || strings.Contains(id, "\r") || id[0] == '"' {
		return string(jq.Quote(id))
	}
	if needsGuard(id) {
		return guard + id
	}
	return id
}

func idOf(cell string) string {
	if strings.HasPrefix(cell, `"`) {
		if id, err := jsontext.AppendUnquote(nil, cell); err == nil {
			return string(id)
		}
	}
	return strings.TrimPrefix(cell, guard)
}

// appendTyped appends the JSON value that a cell spells. 007 is text.
func appendTyped(dst []byte, cell string, decimal numtext.Decimal) ([]byte, error) {
	switch {
	case cell == "null", cell == "true", cell == "false":
		return append(dst, cell...), nil
	case cell == "TRUE", cell == "FALSE":
		return append(dst, strings.ToLower(cell)...), nil
	case (cell[0] == '[' || cell[0] == '{') && jsontext.Value(cell).IsValid():
		return append(dst, cell...), nil
	}
	number, err := decimal.Guess(cell)
	if err != nil {
		return dst, fmt.Errorf("%w: give --decimal point or --decimal comma", err)
	}
	if number == "" {
		return jq.AppendQuote(dst, cell), nil
	}
	return append(dst, number...), nil
}

// appendCSV appends one cell and a comma. It also quotes a cell with another
// usual separator, after which some spreadsheets would see a formula begin.
func appendCSV(dst []byte, cell string) []byte {
	for i := range len(cell) {
		switch cell[i] {
		case ',', '"', '\n', ';', '\t':
			return append(append(append(dst, '"'), strings.ReplaceAll(cell, `"`, `""`)...), `",`...)
		}
	}
	return append(append(dst, cell...), ',')
}

func endRow(dst []byte) []byte { return append(dst[:len(dst)-1], '\n') }

// A key is a member's name as JSON, with its colon: quoted once for all rows.
type key []byte

func keyOf(name string) key { return append(jq.Quote(name), ':') }

// appendTo starts a member of an object whose closing brace is yet to come.
func (k key) appendTo(object []byte) []byte {
	if object[len(object)-1] != '{' {
		object = append(object, ',')
	}
	return append(object, k...)
}
