package sink

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/syncline/syncline/internal/format/numtext"
)

// ParseFloat reads a finite number in decimal notation.
func ParseFloat(text []byte) (float64, error) {
	number, err := strconv.ParseFloat(string(text), 64)
	if err != nil || numtext.Plain(string(text)) == "" {
		return 0, fmt.Errorf("%.40q is not a number that a float can hold", text)
	}
	return number, nil
}

// ParseInteger reads a whole number, also when it is written as 12.0 or 1e3.
// It never rounds.
func ParseInteger(text []byte) (int64, error) {
	if number, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return number, nil
	}
	// The bounds keep the exact arithmetic small.
	if rough, err := ParseFloat(text); err == nil && len(text) < 100 {
		mantissa, _, _ := bytes.Cut(bytes.ToLower(text), []byte("e"))
		if !bytes.ContainsAny(mantissa, "123456789") {
			return 0, nil
		}
		if math.Abs(rough) >= 1 {
			if exact, ok := new(big.Rat).SetString(string(text)); ok && exact.IsInt() && exact.Num().IsInt64() {
				return exact.Num().Int64(), nil
			}
		}
	}
	return 0, fmt.Errorf("%.40q is not a whole number of 64 bits", text)
}
