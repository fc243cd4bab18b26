package csv_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/syncline/syncline/internal/format/csv"
)

func FuzzRowsFitAUniqueHeader(f *testing.F) {
	for _, file := range []string{
		"id,v\na,1\n", "\ufeffsep=;\nTitle\n\nID;v;v;;v_2\n\"a\n\";1,5\n# end\n", "a\tb\r1\t2\t3\r", "\xff\xfei\x00d\x00\n\x001\x00",
	} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		r, err := csv.NewReader(strings.NewReader(file), csv.Options{Expect: []string{"id", "device"}})
		if err != nil {
			return
		}
		header := r.Header()
		if distinct := slices.Compact(
			slices.Sorted(slices.Values(header)),
		); len(distinct) != len(header) ||
			slices.Contains(header, "") {
			t.Fatalf("the header is %q", header)
		}
		for last := 0; ; last = r.Line() {
			cells, err := r.Read()
			if _, goOn := errors.AsType[*csv.RowError](err); goOn {
				continue
			} else if err != nil {
				return
			}
			if len(cells) != len(header) || r.Line() <= last || !utf8.ValidString(strings.Join(cells, ",")) {
				t.Fatalf("line %d, after line %d, is %q under %q", r.Line(), last, cells, header)
			}
		}
	})
}
