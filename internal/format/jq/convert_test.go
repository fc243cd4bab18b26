package jq

import (
	"errors"
	"fmt"
	"testing"
)

func TestConversionsGiveWhatJQDoes(t *testing.T) {
	values := []string{
		`"41.030"`, `41.030`, `-0`, `1E400`, `2882429806056571124`, `" 7 "`, `"1,25"`, `"1,234"`, `"-9999.0"`,
		`"MM"`, `""`, `null`, `true`, `"a\/b\u0041\n"`, `"水<\u007f"`, `"\ud83d"`, `{"z":1,"a":[ 2 ]}`, `[]`,
	}
	for _, source := range []string{
		`{level: (.a | number)}`, `{z: .b, "水\t": (.a | number(-9999, "MM")), b}`, `{v: .a.z | number, u: (.b)}`,
		`.a |= number`, `(.a, .b) |= number(null; ",")`, `.a |= number("MM") | .b |= number(-9999; ".")`,
		`.a |= number(41.03, -0, 2882429806056571124, 1e400, true, "a/bA\n", "水")`,
		`(.a, .absent) |= number`, `.a |= number(null; "x")`,
	} {
		fast, slow := MustCompile(source), MustCompile(source)
		if fast.reshape == nil {
			t.Fatalf("%s has no fast path", source)
		}
		slow.reshape = nil
		for _, a := range values {
			for _, b := range values {
				for _, shape := range []string{`{"b":%[2]s,"\u00e9":1.0,"a":%[1]s}`, `{"a":%s,"b":1,"a":%s}`} {
					row := fmt.Appendf(nil, shape, a, b)
					got, err := fast.One(t.Context(), row)
					want, wantErr := slow.One(t.Context(), row)
					if string(got) != string(want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
						t.Fatalf("%s on %s: got %s, %v; want %s, %v", source, row, got, err, want, wantErr)
					}
				}
			}
		}
	}
}

func TestLimitCountsOnlyWhatIsParsed(t *testing.T) {
	const input = `{"code":0,"data":[{"v":1},{"v":2},{"v":3},{"v":4}]}`
	for source, refused := range map[string]bool{
		".data[] | select(.v > 1)": false, ".data[] | . + {w: 1}": false, ".code != 0": false, ".data": false,
		".data | map(.v)[]": true, "(.data // [])[]": true, ".data == []": true, "..": true,
	} {
		_, err := MustCompile(source).WithLimit(20).Test(t.Context(), []byte(input))
		if errors.Is(err, ErrTooLarge) != refused || !refused && err != nil {
			t.Errorf("%s: got %v", source, err)
		}
	}
}
