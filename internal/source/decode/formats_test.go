package decode_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/source/decode"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

// zipped takes each file's name and then its text.
func zipped(files ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for file := range slices.Chunk(files, 2) {
		content, _ := w.Create(file[0])
		_, _ = io.WriteString(content, file[1])
	}
	_ = w.Close()
	return packed.String()
}

func rowWith(value string) string { return `{"ts":"2024-01-02","v":` + value + `}` }

func TestLooseAndPackedResponses(t *testing.T) {
	const table, latin1 = "ts,v\n2024-01-02,1\n", "application/json; charset=ISO-8859-1"
	list := func(value string) string { return "[" + rowWith(value) + "]" }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(list(`"m"`))
	jis, _ := japanese.ISO2022JP.NewEncoder().String(list(`"水"`))
	for name, c := range map[string]struct {
		response
		want string
	}{
		"not finite":        {response{body: list(`[NaN, -Infinity,Infinity,-1,-nan]`)}, `[null,null,null,-1,null]`},
		"NaN in strings":    {response{body: list(`[":NaN","\",NaN\\",NaN]`)}, `[":NaN","\",NaN\\",null]`},
		"NaN in lines":      {response{body: rowWith("NaN") + "\n" + rowWith("Infinity")}, "null null"},
		"a wrong charset":   {response{body: list(`"°C"`), contentType: latin1}, `"°C"`},
		"a strange charset": {response{body: list(`"°C"`), contentType: "text/plain; charset=binary"}, `"°C"`},
		"true latin-1":      {response{body: list("\"\xb0C\""), contentType: latin1}, `"°C"`},
		"true gbk":          {response{body: gbk(list(`"水库"`)), contentType: "text/json; charset=gbk"}, `"水库"`},
		"true utf-16":       {response{body: utf16, contentType: "text/json; charset=utf-16le"}, `"m"`},
		"true iso-2022":     {response{body: jis, contentType: "text/json; charset=iso-2022-jp"}, `"水"`},
		"encoding decides":  {response{cfg: config.Decoding{Encoding: "latin1"}, body: list(`"°"`)}, `"Â°"`},
		"csv by its header": {response{body: "ts,v\n2024-01-02,°\n", contentType: "text/csv; charset=latin1"}, `"Â°"`},
		"jsonp":             {response{body: "jQuery1_2.cb( " + list(`")"`) + " );\n"}, `")"`},
		"guarded jsonp":     {response{body: "/**/ typeof f === 'function' && f(" + list("NaN") + ");"}, "null"},
		"gzip":              {response{body: gzipped(list("1"))}, "1"},
		"gzip in parts":     {response{body: gzipped(table) + gzipped(table)}, `"1" "1"`},
		"zip":               {response{body: zipped("d/", "", "d/a.csv", table, "__MACOSX/._a.csv", "x")}, `"1"`},
		"zip of several": {
			response{cfg: config.Decoding{Unzip: "a_*.csv"}, body: zipped("notes", "x", "d/a_7.csv", table)}, `"1"`,
		},
		"spaces and units": {
			response{cfg: config.Decoding{Separator: "spaces", UnitRows: 1}, body: "ts  v\nUTC  m\n2024-01-02  1\n"}, `"1"`,
		},
	} {
		c.cfg.Values = ".v"
		batch, err := c.batch()
		var values []string
		for _, r := range batch.Readings {
			values = append(values, string(r.Values))
		}
		if strings.Join(values, " ") != c.want || len(batch.Rejected) > 0 {
			t.Errorf("%s: got %s, %v; want %s", name, lines(batch), err, c.want)
		}
	}
}

func TestLooseAndPackedResponsesThatAreRefused(t *testing.T) {
	whole := gzipped("ts,v\n2024-01-02,1\n")
	for body, want := range map[string]string{
		"[" + rowWith("NaNa") + "]":    "not JSON",
		"[" + rowWith("NaN"):           "cut short",
		"f([" + rowWith("1"):           "cut short",
		whole[:len(whole)-5]:           "cannot be unpacked",
		"\x1f\x8b":                     "cannot be unpacked",
		zipped("a", "1")[:40]:          "cannot be unpacked",
		zipped():                       "nothing in it",
		zipped("a", "1", "b", "22"):    `["b" "a"]: set unzip`,
		zipped("xl/workbook.xml", "1"): "workbook",
	} {
		if _, err := (response{body: body}).batch(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want an error with %q", body, err, want)
		}
	}
}

func TestUnpackingStopsAtTheLimit(t *testing.T) {
	d, err := decode.New(config.Decoding{Time: ".ts"})
	if err != nil {
		t.Fatal(err)
	}
	text := "[" + strings.Repeat(" ", 998) + "]"
	for _, body := range []string{gzipped(text), zipped("a", text)} {
		if doc, _, err := d.WithLimit(1000).Parse([]byte(body), ""); string(doc) != "[]" {
			t.Errorf("at the limit: %s, %v", doc, err)
		}
		if _, _, err := d.WithLimit(999).Parse([]byte(body), ""); !errors.Is(err, outbound.ErrTooLarge) {
			t.Errorf("past the limit: %v", err)
		}
	}
}

func TestTheYearOneIsSetAside(t *testing.T) {
	batch, err := response{body: `[{"ts":"0001-01-01T00:00:00Z"},{"ts":"0001-01-01T00:00:00-05:00"},
		{"ts":"/Date(-62135596800000)/"},{"ts":"1850-01-01"}]`}.batch()
	if len(batch.Readings) != 1 || strings.Count(lines(batch), "in the year 1") != 3 {
		t.Errorf("got %s, %v", lines(batch), err)
	}
}
