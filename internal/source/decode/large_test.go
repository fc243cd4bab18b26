package decode_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/decode"
)

// A layout writes rows of a time, a device and a value in one format.
type layout struct{ records, start, row, between, end string }

var layouts = map[string]layout{
	"json":   {".data[]", `{"data":[`, `{"ts":"%s","d":"%d","v":"%d"}`, ",", "]}"},
	"pretty": {".data[]", "{\n \"data\": [\n", `  { "ts": "%s", "d": "%d", "v": "%d" }`, ",\n", "\n ]\n}\n"},
	"ndjson": {".[]", "", `{"ts":"%s","d":"%d","v":"%d"}`, "\n", "\n{broken\n"},
	"csv":    {".[]", "ts,d,v\n", "%s,%d,%d", "\n", "\n1,2,3,4\n"},
	"xml":    {".data.r[]", "<data>", `<r ts="%s" d="%d"><v>%d</v></r>`, "\n", "</data>"},
}

func (l layout) body(rows []string) []byte {
	return []byte(l.start + strings.Join(rows, l.between) + l.end)
}

func newDecoder(t *testing.T, records string) *decode.Decoder {
	t.Helper()
	d, err := decode.New(config.Decoding{Records: records, Time: ".ts", Device: ".d", Timezone: "Europe/Berlin"})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func read(t *testing.T, d *decode.Decoder, body []byte) (decode.Contents, error) {
	t.Helper()
	doc, err := d.Open(body, "")
	if err != nil {
		return decode.Contents{}, err
	}
	return d.Read(t.Context(), doc, "asked", time.Time{})
}

// outcome is all that a response gives, in any order.
type outcome struct {
	Rows []string
	Sent decode.Sent
}

func outcomeOf(t *testing.T, d *decode.Decoder, body []byte) (o outcome, parts int) {
	t.Helper()
	contents, err := read(t, d, body)
	if err != nil {
		t.Fatal(err)
	}
	o.Sent = contents.Sent(t.Context())
	partOf := map[string]int{}
	err = contents.Parts(t.Context(), func(part decode.Batch, _ bool) error {
		parts++
		for _, r := range part.Readings {
			id := string(r.AppendID(nil))
			if other, known := partOf[id]; known && other != parts {
				t.Errorf("%s is in parts %d and %d", id, other, parts)
			}
			partOf[id] = parts
		}
		o.Rows = slices.AppendSeq(o.Rows, strings.FieldsFuncSeq(lines(part), func(c rune) bool { return c == '\n' }))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(o.Rows)
	return o, parts
}

// The rows span the night in which Berlin's clocks go back.
func TestPartsHoldWhatTheWholeDoes(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	start := time.Date(2024, 10, 26, 22, 0, 0, 0, time.UTC)
	for name, l := range layouts {
		for seed := range uint64(12) {
			random := rand.New(rand.NewPCG(seed, 0))
			var rows []string
			for i := range 60 {
				at := start.Add(time.Duration(i/3) * 15 * time.Minute).In(berlin).Format(time.DateTime)
				if i%20 == 19 {
					at = "never"
				}
				rows = append(rows, fmt.Sprintf(l.row, at, random.IntN(3), i%7))
			}
			switch seed % 3 {
			case 1:
				slices.Reverse(rows)
			case 2:
				random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			}
			filtered, overWhole := l.records+` | select(.v != "3")`, "["+l.records+"][1:][]"
			for _, records := range []string{l.records, filtered, overWhole} {
				d := newDecoder(t, records)
				want, _ := outcomeOf(t, d, l.body(rows))
				got, parts := outcomeOf(t, d.WithParts(1+random.IntN(5)), l.body(rows))
				if diff := cmp.Diff(want, got); diff != "" || parts < 5 {
					t.Fatalf("%s, seed %d, %s, in %d parts: %s", name, seed, records, parts, diff)
				}
			}
		}
	}
}

func TestAFaultAtTheEndIsFoundBeforeAnyPart(t *testing.T) {
	body := strings.Repeat(`{"ts":"2024-01-02","d":"a"}`+"\n", 20) + `{"ts":`
	_, err := read(t, newDecoder(t, ".[]").WithParts(2), []byte(body))
	if err == nil || !strings.Contains(err.Error(), "line 21") {
		t.Errorf("got %v", err)
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestALargeResponseKeepsLittleMoreThanItself(t *testing.T) {
	for name, l := range layouts {
		row := func(i int) string { return fmt.Sprintf(l.row, fmt.Sprint(1_700_000_000+i), i%10, 1_000_000_000+i) }
		rows := make([]string, 6<<20/len(row(0)))
		for i := range rows {
			rows[i] = row(i)
		}
		want, body := len(rows), l.body(rows)
		size := len(body)
		before := liveHeap() - size
		contents, err := read(t, newDecoder(t, l.records), body)
		if err != nil {
			t.Fatal(err)
		}
		got, parts, most := 0, 0, 0
		err = contents.Parts(t.Context(), func(part decode.Batch, _ bool) error {
			got, parts = got+len(part.Readings), parts+1
			if parts%16 == 1 {
				most = max(most, liveHeap()-before)
			}
			return nil
		})
		if err != nil || got != want || most > 2*size {
			t.Errorf("%s: %d of %d readings, %v; %d bytes took %d", name, got, want, err, size, most)
		}
	}
}

func TestJQOverAWholeLargeDocumentIsRefused(t *testing.T) {
	row := `{"ts":"2024-01-02","d":"a","v":"` + strings.Repeat("x", 1<<20) + `"}`
	for name, records := range map[string]string{"json": ".data | map(.)[]", "ndjson": "map(.)[]"} {
		body := layouts[name].body(slices.Repeat([]string{row}, 18))
		d := newDecoder(t, records)
		_, err := read(t, d, bytes.Clone(body))
		for _, want := range []string{"records: ", "16 MiB", ".data[] | select", "max_response"} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q in it", name, err, want)
			}
		}
		if _, err := read(t, d.WithLimit(80<<20), body); err != nil {
			t.Errorf("%s with a higher max_response: %v", name, err)
		}
	}
}
