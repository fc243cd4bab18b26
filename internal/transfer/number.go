package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/width"

	"github.com/syncline/syncline/internal/csvfile"
)

// Decimal is the sign before the fractions of a table's numbers.
type Decimal byte

// The signs. With the zero Decimal, a number such as 1,234 is refused.
const (
	Point Decimal = '.'
	Comma Decimal = ','
)

var (
	withPoint = regexp.MustCompile(`^-?(0|[1-9]\d*|[1-9]\d{0,2}([,' ]\d{3})+)(\.\d+([eE][+-]?\d+)?)?$`)
	withComma = regexp.MustCompile(`^-?(0|[1-9]\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+([eE][+-]?\d+)?)?$`)
	// These fit one of the above, but are more likely a phone number or an address.
	notANumber = regexp.MustCompile(`^\d+( \d+)+$|^\d+(\.\d+){3}$`)
	fromPoint  = strings.NewReplacer(",", "", "'", "", " ", "")
	fromComma  = strings.NewReplacer(".", "", "'", "", " ", "", ",", ".")
	typeset    = strings.NewReplacer("−", "-", "\u00a0", "'", "\u202f", "'", "’", "'")
)

// isNumber reports whether text is a number in JSON.
func isNumber(text string) bool {
	return text != "" && (text[0] == '-' || text[0]-'0' < 10) && text[len(text)-1]-'0' < 10 && gjson.Valid(text)
}

// meanings returns the JSON number that a cell spells under each sign, or "".
func meanings(cell string) (point, comma string) {
	if strings.ContainsFunc(cell, func(r rune) bool { return r > '~' }) {
		cell = width.Fold.String(typeset.Replace(cell))
	}
	if cell == "" || cell[len(cell)-1]-'0' >= 10 || strings.Trim(cell, "0123456789.,' +-eE") != "" || notANumber.MatchString(cell) {
		return "", ""
	}
	if withPoint.MatchString(cell) {
		point = fromPoint.Replace(cell)
	}
	if withComma.MatchString(cell) {
		comma = fromComma.Replace(cell)
	}
	return point, comma
}

// number returns the JSON number that a cell spells, with its digits, or "".
func (d Decimal) number(cell string) (string, error) {
	plain := isNumber(cell)
	if plain && (d == Point || !strings.Contains(cell, ".")) {
		return cell, nil
	}
	switch point, comma := meanings(cell); {
	case d == Point:
		return point, nil
	case comma == "" && plain:
		return cell, nil
	case comma == "":
		return point, nil
	case d == Comma, point == comma:
		return comma, nil
	default:
		return "", fmt.Errorf("%q may be %s or %s: give --decimal point or --decimal comma", cell, cmp.Or(point, "text"), comma)
	}
}

// decimalOf goes by the numbers near the top of a table that can be read only
// one way. Failing those, it trusts a sign that suits the separator: points
// between commas, or commas between semicolons. Between commas, "1,2" may
// always be a list.
func decimalOf(table *csvfile.Reader) Decimal {
	const sampleRows = 1000
	lead, points, commas := 0, false, false
	for range sampleRows {
		cells, err := table.Read()
		if _, misfit := errors.AsType[*csvfile.RowError](err); err != nil && !misfit {
			break // the real reading reports it
		}
		for _, cell := range cells {
			switch point, comma := meanings(cell); {
			case point == comma:
			case comma == "":
				lead++
			case point == "":
				lead--
			default:
				points, commas = points || strings.Contains(cell, "."), commas || strings.Contains(cell, ",")
			}
		}
	}
	semicolons := table.Separator() == ';'
	switch {
	case lead > 0, lead == 0 && !semicolons && !commas:
		return Point
	case lead < 0 && table.Separator() != ',', semicolons && commas && !points:
		return Comma
	default:
		return 0
	}
}
