package expr_test

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func FuzzScannerAgreesWithJQ(f *testing.F) {
	f.Add(`{"a":[{"b":"]\\"},-1.50e3,{"\u0062":null}], "b" : {"a":{}}}`)
	f.Fuzz(func(t *testing.T, input string) {
		if !json.Valid([]byte(input)) || !utf8.ValidString(input) {
			return
		}
		for _, source := range []string{`.a[]?.b?`, `.b.a`, `.a[1]`, `del(.a)`, `{b, c: .a}`} {
			agreeWithJQ(t, source, input)
		}
	})
}
