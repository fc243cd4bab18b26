// Package numtext reads numbers as people and instruments write them. A result
// is a JSON number with the digits that were written.
package numtext

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/width"
)

// Decimal is the sign before a number's fraction.
type Decimal byte

// The signs. With the zero Decimal, a number such as 1,234 is refused.
const (
	Point Decimal = '.'
	Comma Decimal = ','
)

// AmbiguousError reports text whose meaning depends on the decimal sign.
type AmbiguousError struct{ text, point, comma string }

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%.40q may be %.40s or %.40s", e.text, cmp.Or(e.point, "text"), e.comma)
}

var (
	withPoint = regexp.MustCompile(`^-?(0|[1-9]\d*|[1-9]\d{0,2}([,' ]\d{3})+)(\.\d+([eE][+-]?\d+)?)?$`)
	withComma = regexp.MustCompile(`^-?(0|[1-9]\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+([eE][+-]?\d+)?)?$`)
	// These fit one of the above, but are more likely a phone number or an address.
	notANumber = regexp.MustCompile(`^\d+( \d+)+$|^\d+(\.\d+){3}$`)
	notation   = regexp.MustCompile(`^(?:\+|(-))?0*(\d*)(?:\.(\d*))?([eE][+-]?\d+)?$`)
	fromPoint  = strings.NewReplacer(",", "", "'", "", " ", "")
	fromComma  = strings.NewReplacer(".", "", "'", "", " ", "", ",", ".")
	typeset    = strings.NewReplacer("−", "-", "\u00a0", "'", "\u202f", "'", "’", "'")
)

// IsJSON reports whether text is a number in JSON.
func IsJSON(text string) bool {
	return text != "" && (text[0] == '-' || text[0]-'0' < 10) && text[len(text)-1]-'0' < 10 && gjson.Valid(text)
}

// Plain returns the number that text spells in a program's notation, which
// beyond JSON's has +1, 007, .5 and 5., or "".
func Plain(text string) string {
	if IsJSON(text) {
		return text
	}
	parts := notation.FindStringSubmatch(text)
	if parts == nil || !strings.ContainsAny(strings.TrimSuffix(text, parts[4]), "0123456789") {
		return ""
	}
	sign, whole, fraction, exponent := parts[1], cmp.Or(parts[2], "0"), parts[3], parts[4]
	return sign + strings.TrimSuffix(whole+"."+fraction, ".") + exponent
}

func toASCII(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		return width.Fold.String(typeset.Replace(text))
	}
	return text
}

// Meanings returns the number that a cell spells under each sign, or "".
func Meanings(cell string) (point, comma string) {
	cell = toASCII(cell)
	hasOtherSigns := strings.Trim(cell, "0123456789.,' +-eE") != ""
	if cell == "" || cell[len(cell)-1]-'0' >= 10 || hasOtherSigns || notANumber.MatchString(cell) {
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

// Guess returns the number in a cell that may as well hold text, or "". It
// leaves what looks like an id or a phone number: 007, +49, 555 123.
func (d Decimal) Guess(cell string) (string, error) {
	plain := IsJSON(cell)
	if plain && (d == Point || !strings.Contains(cell, ".")) {
		return cell, nil
	}
	switch point, comma := Meanings(cell); {
	case d == Point:
		return point, nil
	case comma == "" && plain:
		return cell, nil
	case comma == "":
		return point, nil
	case d == Comma, point == comma:
		return comma, nil
	default:
		return "", &AmbiguousError{cell, point, comma}
	}
}

// Read returns the number in text that is known to hold one, or "" if it has
// none. With the zero Decimal, a single point is the decimal sign.
func (d Decimal) Read(text string) (string, error) {
	text = toASCII(text)
	if plain := Plain(text); plain != "" && d != Comma {
		return plain, nil
	}
	grouped := strings.ReplaceAll(strings.TrimPrefix(text, "+"), " ", "'")
	point, comma := Meanings(grouped)
	switch {
	case d == Point, d == 0 && comma == "" && point != "":
		return point, nil
	case d == 0 && point != "" && point != comma:
		return "", &AmbiguousError{text, point, comma}
	default:
		return cmp.Or(comma, Plain(strings.Replace(text, ",", ".", 1))), nil
	}
}

// IsMissing reports whether text is a usual way to write that there is no number.
func IsMissing(text string) bool {
	switch strings.ToLower(strings.TrimLeft(text, "+-")) {
	case "", "nan", "inf", "infinity", "null", "na", "n/a", "#n/a":
		return true
	default:
		return false
	}
}
