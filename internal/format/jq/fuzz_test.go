package jq_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func FuzzScannerAgreesWithJQ(f *testing.F) {
	f.Add(`{"a":[{"b":"]\\"},-1.50e3,{"\u0062":null}], "b" : {"a":{}}}`)
	f.Fuzz(func(t *testing.T, input string) {
		if !json.Valid([]byte(input)) || !json.Valid([]byte("["+input+"]")) || !utf8.ValidString(input) {
			return
		}
		for _, source := range []string{`.a[]?.b?`, `.b.a`, `.a[1]`, `del(.a)`, `{b, c: .a}`} {
			agreeWithJQ(t, source, input)
		}
		parsed, err := canonical.One(t.Context(), []byte("["+input+"]"))
		if diff := cmp.Diff(standard(t, "["+input+"]"), standard(t, string(parsed))); diff != "" || err != nil {
			t.Fatal(diff, err)
		}
	})
}

// standard is what the standard library reads in text.
func standard(t *testing.T, text string) (tree any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		t.Fatal(text, err)
	}
	return tree
}
