package sink_test

import (
	"math"
	"math/big"
	"regexp"
	"testing"

	"github.com/syncline/syncline/internal/sink"
)

// decimal is the notation that every destination reads.
var decimal = regexp.MustCompile(`^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?(\d+))?$`)

func FuzzNumbers(f *testing.F) {
	for _, text := range []string{"12", "12.0", "+1e3", "-.5", "0e99", "1e-999", "9223372036854775808", "92233720368547758.07e2", "0x10", "1_0", "Inf"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		float, floatErr := sink.ParseFloat([]byte(text))
		integer, integerErr := sink.ParseInteger([]byte(text))
		match := decimal.FindStringSubmatch(text)
		if match == nil && (floatErr == nil || integerErr == nil) {
			t.Fatalf("%q is taken for a number", text)
		}
		if match == nil || len(match[1]) > 3 || len(text) >= 100 {
			return
		}
		exact, _ := new(big.Rat).SetString(text)
		if want, _ := exact.Float64(); (floatErr != nil) != math.IsInf(want, 0) || floatErr == nil && float != want {
			t.Errorf("%q gives the float %v, %v", text, float, floatErr)
		}
		if fits := exact.IsInt() &&
			exact.Num().IsInt64(); fits != (integerErr == nil) ||
			fits && integer != exact.Num().Int64() {
			t.Errorf("%q gives the integer %d, %v", text, integer, integerErr)
		}
	})
}
