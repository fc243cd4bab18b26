package poll_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// Padding makes a response large, so that it is stored in parts. Each instant
// has two rows, of which a second answer corrects some and withdraws others.
func TestALargeResponseIsStoredAsASmallOneIs(t *testing.T) {
	const instants = 4500
	stored := func(padding int, shuffled bool) (values map[string]string) {
		inRig(t, "url: http://platform.test/all\nrecords: .data[]\ntime: .ts\nerror: .error", func(r *rig) {
			newest := ago(time.Minute).Unix()
			for round := range 2 {
				var rows []string
				for i := range 2 * instants {
					if round == 0 || i%4 != 3 {
						rows = append(rows, fmt.Sprintf(`{"ts":%d,"v":%d}`, newest-int64(i/2), i%2+round*(i%3)*10))
					}
				}
				if shuffled {
					random := rand.New(rand.NewPCG(1, uint64(round)))
					random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
				}
				r.answer("application/json",
					`{"padding":"`+strings.Repeat("x", padding)+`","data":[`+strings.Join(rows, ",")+"]}")
				r.once()
			}
			values = r.stored()
		})
		return values
	}
	for _, shuffled := range []bool{false, true} {
		want, got := stored(0, shuffled), stored(5<<20, shuffled)
		if diff := cmp.Diff(want, got); diff != "" || len(got) < instants*3/2 {
			t.Errorf("shuffled %t, %d records: %.2000s", shuffled, len(got), diff)
		}
	}
}

func TestEveryExpressionOnTheDocumentIsBounded(t *testing.T) {
	row := `{"ts":"2000-01-01","v":"` + strings.Repeat("x", 1<<20) + `"}`
	rows := slices.Repeat([]string{row}, 18)
	for key, setting := range map[string]string{
		"error":         "\nerror: length == 0",
		"paging.next":   "\npaging: {next: 'last | .next'}",
		"paging.more":   "\npaging: {next: $headers.next, more: length > 100}",
		"paging.cursor": "?after={cursor}\npaging: {cursor: 'last | .id'}",
	} {
		inRig(t, "time: .ts\nvalues: '{ts}'\nurl: http://platform.test/all"+setting, func(r *rig) {
			r.answer("application/x-ndjson", strings.Join(rows, "\n"))
			r.onceFails(key + ": jq would have to parse too much at once: the limit is 16 MiB")
		})
	}
}
