package csv_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/syncline/syncline/internal/format/csv"
)

// table returns the header and the rows, with "|" between cells and " / " between rows.
func table(text string, options csv.Options) (string, error) {
	r, err := csv.NewReader(strings.NewReader(text), options)
	if err != nil {
		return "", err
	}
	rows := []string{strings.Join(r.Header(), "|")}
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return strings.Join(rows, " / "), nil
		} else if err != nil {
			return "", err
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
}

func TestSavedFormsReadAlike(t *testing.T) {
	const clean = "site,level,note\nd1,1.5,\nd2,2,ok\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":           clean,
		"bom":             "\ufeff" + clean,
		"utf-16":          utf16,
		"crlf":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"cr":              strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":      strings.ReplaceAll(clean, ",", ";"),
		"tabs":            strings.ReplaceAll(clean, ",", "\t"),
		"pipes":           strings.ReplaceAll(clean, ",", "|"),
		"sep line":        "sep=:\n" + strings.ReplaceAll(clean, ",", ":"),
		"spaces":          strings.ReplaceAll(clean, ",", " , "),
		"title":           "Levels of the 5\" gauges, May\n\n" + clean,
		"padded title":    "Levels,,\nExported,2024-05-01,\n,,\n" + clean,
		"comments":        "# a, b, c\n# site\n" + clean + "# end\n",
		"empty rows":      "\n\nsite,level,note\n,,\nd1,1.5,\n  \nd2,2,ok\n,,\n",
		"trailing commas": strings.ReplaceAll(clean, "\n", ",,\n"),
		"short row":       "site,level,note\nd1,1.5\nd2,2,ok",
		"quoted":          "\"site\", \"level\",\"note\"\n\"d1\",\"1.5\",\"\"\nd2,2,ok\n",
		"joined files":    "site,level,note\nd1,1.5,\nsite,level,note\nd2,2,ok\n",
	} {
		for _, options := range []csv.Options{{}, {Expect: []string{"level"}}} {
			if got, err := table(text, options); err != nil || got != "site|level|note / d1|1.5| / d2|2|ok" {
				t.Errorf("%s, %v: got %q, %v", name, options, got, err)
			}
		}
	}
}

func TestHeaders(t *testing.T) {
	expect := csv.Options{Expect: []string{"measured_at"}}
	for _, c := range []struct {
		text, want string
		options    csv.Options
	}{
		{text: "a,a,,a_2,a\n1,2,3,4,5\n", want: "a|a_3|column_3|a_2|a_4 / 1|2|3|4|5"},
		{text: "a,b,\n1,2,3\n4,5,6\n", want: "a|b|column_3 / 1|2|3 / 4|5|6"},
		{text: "a;b\n1,5;2,5\n3,5;4\n", want: "a|b / 1,5|2,5 / 3,5|4"},
		{text: "a,b\nx;y;z,2\n", want: "a|b / x;y;z|2"},
		{text: "a,b\n\"x\ny,z,w\",2\n", want: "a|b / x\ny,z,w|2"},
		{text: "device\nd;1\nd2\n", want: "device / d;1 / d2"},
		{text: "```\ndevice\n# retired\n#A1\nd2\n```\n", want: "device / #A1 / d2"},
		{text: "device,site\n#12,\n#retired\nd2,x\n", want: "device|site / #12| / d2|x"},
		{text: "a,b\n", want: "a|b"},
		{text: "Report\nMeasured At\nx\n", want: "measured_at / x", options: expect},
		{text: "lat,lon,zone\n1,2,UTC\n\nMEASURED-AT,v\nx,1\n", want: "measured_at|v / x|1", options: expect},
		{text: "Measured at,12:00\nmeasured_at,v\nx,1\n", want: "measured_at|v / x|1", options: expect},
		{text: "Site,north\nsite,v\nx,1\n", want: "site|v / x|1", options: csv.Options{Expect: []string{"site", "v"}}},
		{text: "id,of,link\n7,station,serial\n", want: "id|of|link / 7|station|serial", options: csv.Options{Expect: []string{"id", "station", "serial"}}},
		{text: "Site,north,\nSaved,2024,\nsite,v,w\nx,1,2\n", want: "site|v|w / x|1|2", options: csv.Options{Expect: []string{"site", "v"}}},
		{text: "1;2\n3;4\n", want: "a|b / 1|2 / 3|4", options: csv.Options{Header: []string{"a", "b"}}},
	} {
		if got, err := table(c.text, c.options); err != nil || got != c.want {
			t.Errorf("%q: got %q, %v; want %q", c.text, got, err, c.want)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"Title\n\na,b\n1,2\n1,2,3\n4,5\n": "line 5: 3 cells under a header of 2",
		"a,b\n1,2\n1,\"open\n2,3\n":       "line 3: extraneous or missing \"",
		"a,b\n1,\xb5\n":                   "line 2: the text is not UTF-8",
		"\n# nothing\n":                   "empty",
	} {
		if _, err := table(text, csv.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLongFileStreams(t *testing.T) {
	var text strings.Builder
	text.WriteString("Title\nSite Name,n\n")
	for i := range 20_000 {
		fmt.Fprintf(&text, "site,%d\n", i)
	}
	r, err := csv.NewReader(strings.NewReader(text.String()), csv.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := r.Require(
		"time",
	); r.Column("x", "site_name") != 0 || err == nil ||
		!strings.Contains(err.Error(), `"Site Name"`) {
		t.Errorf("columns: %v", err)
	}
	for i := range 20_000 {
		if cells, err := r.Read(); err != nil || cells[1] != fmt.Sprint(i) || r.Line() != i+3 {
			t.Fatalf("row %d: %v at line %d, %v", i, cells, r.Line(), err)
		}
	}
}

func TestDataThatSpellsColumnNamesIsNoHeader(t *testing.T) {
	got, err := table("id,007,note\nid,2026-01-02,time\n", csv.Options{Expect: []string{"id", "time"}})
	if got != "id|007|note / id|2026-01-02|time" {
		t.Errorf("got %q, %v", got, err)
	}
}
