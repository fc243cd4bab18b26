package jq

import "testing"

func TestRowsCanBeCountedAsTheyWereSent(t *testing.T) {
	const input = `{"data":[{"ok":true,"v":[1,2]},{"ok":false,"v":[3]},{"ok":true,"v":[]}]}`
	count := func(e *Expr) (n int) {
		if e == nil {
			return -1
		}
		err := e.Each(t.Context(), []byte(input), func([]byte) error {
			n++
			return nil
		})
		if err != nil {
			t.Fatalf("%s: %v", e, err)
		}
		return n
	}
	for source, want := range map[string]struct{ unfiltered, outer int }{
		".data[] | select(.ok)":           {3, 3},
		".data | map(select(.ok))[]":      {3, -1},
		".data[] | select(.v[0]) | .v[1]": {3, 3},
		".data[] | {v: .v[]}":             {-1, 3},
	} {
		e := MustCompile(source)
		if unfiltered, outer := count(
			e.Unfiltered(),
		), count(
			e.Outer(),
		); unfiltered != want.unfiltered ||
			outer != want.outer {
			t.Errorf("%s: %d rows unfiltered and %d outer ones, want %+v", source, unfiltered, outer, want)
		}
	}
}
