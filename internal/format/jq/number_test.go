package jq_test

import (
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/format/jq"
)

func TestNumber(t *testing.T) {
	for _, c := range []struct{ source, input, want string }{
		{`map(number)`, `["41.030"," 7 ","+1.5","007",".5","-5.","1E3","−2","１２"]`, `[41.030,7,1.5,7,0.5,-5,1E3,-2,12]`},
		{`map(number)`, `["1,25","0,123","1.234,5","1,234.5","1 234"]`, `[1.25,0.123,1234.5,1234.5,1234]`},
		{`map(number)`, `["1'234.5","1,234,567","1.234","-01,5"]`, `[1234.5,1234567,1.234,-1.5]`},
		{`map(number)`, `[1.50,"2882429806056571124"]`, `[1.50,2882429806056571124]`},
		{`map(number)`, `["","NAN","-INF","--",null]`, `[null,null,null,null,null]`},
		{`map(number(-9999, "M"))`, `["-9999.0",-9999,"M","9999"]`, `[null,null,null,9999]`},
		{`map(number([1, 2]))`, `["1","3"]`, `[null,3]`},
		{`map(number(null; ","))`, `["1,234","1.234","1.5"]`, `[1.234,1234,1.5]`},
		{`number(null; ".")`, `"1,234"`, `1234`},
		{`.a | number * 2`, `{"a":"1,5"}`, `3`},
		{`nan | number`, `1`, `null`},
		{`def number: "mine"; number`, `1`, `"mine"`},
	} {
		got, err := jq.MustCompile(c.source).One(t.Context(), []byte(c.input))
		if string(got) != c.want {
			t.Errorf("%s on %s gives %s, %v; want %s", c.source, c.input, got, err, c.want)
		}
	}
}

func TestNumberRefusesWhatItWouldHaveToGuess(t *testing.T) {
	for input, want := range map[string]string{
		`"1,234"`: "may be 1234 or 1.234", `"Ice"`: `write number("Ice")`, `"12 cm"`: "not a number",
		`"0x10"`: "not a number", `"."`: "not a number", `"1.2.3"`: "not a number", `true`: "not a number",
	} {
		got, err := jq.MustCompile("number").One(t.Context(), []byte(input))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %s, %v; want an error with %q", input, got, err, want)
		}
	}
}
