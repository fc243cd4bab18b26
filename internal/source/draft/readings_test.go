package draft_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/source/draft"
)

// shorthand has D1 and D2 stand for two instants.
var shorthand = strings.NewReplacer("D1", "2026-01-01T06:00:00.000Z", "D2", "2026-01-01T12:00:00.000Z")

func drafted(t *testing.T, body string) *draft.Draft {
	t.Helper()
	d, err := draft.From(t.Context(), draft.Request{URL: serve(t, body), Timezone: "UTC"})
	if err != nil {
		t.Fatalf("%q: %v", body, err)
	}
	if _, err := config.Parse("draft.yaml", []byte(d.YAML)); (err == nil) != (len(d.Left) == 0) {
		t.Errorf("%s loads with %v, and %q is left", d.YAML, err, d.Left)
	}
	return d
}

func idsOf(d *draft.Draft) string {
	var ids []string
	for _, r := range d.Readings {
		ids = append(ids, string(r.AppendID(nil)))
	}
	return strings.Join(ids, " ")
}

func TestTimesOfReadingsAreFound(t *testing.T) {
	const both = "/D1 /D2"
	for body, want := range map[string]string{
		"Date;Klo;v\n2026-01-01;06:00;1\n2026-01-01;12:00;2\n":                         both,
		"Date;Heure;v\n1 Jan 2026;06:00;1\n":                                           "/D1",
		`[{"date":20260101,"hour":6},{"date":20260101,"hour":12}]`:                     both,
		"t,site,v\nD1,a,1\nD2,a,2\nTotal,,3\n":                                         "a/D1 a/D2",
		"date,sunrise\n2026-01-01,08:01\n":                                             "/2026-01-01T00:00:00.000Z",
		"Date,v\n46023.25,1\n46023.5,2\n":                                              both,
		"time,v\nUTC,m\n,Avg\nD1,1\nD2,2\n":                                            both,
		"TOA5,st,CR1000\nTIMESTAMP,RECORD,T\nTS,RN,Deg C\n,,Avg\nD1,1,1.5\nD2,2,NAN\n": both,
		"TOA5,st,CR1000,1234,CR1000.Std.32,CPU:a.CR1,5678,Hourly\nTIMESTAMP,RECORD,T\nTS,RN,Deg C\n,,Avg\nD1,1,1.5\nD2,2,NAN\n": both,
		"time  v\nUTC   m\nD1  1,5\nD2  2,5\n":                                            both,
		"#YY MM DD hh mm v\n#yr mo dy hr mn m\n2026 01 01 06 00 1\n":                      "/D1",
		`show({"rows":[{"t":"D1"},{"t":"D2"}]});`:                                         both,
		`{"name":"x","t":["D1","D2"],"v":[1,2],"box":[1,2,3]}`:                            both,
		`{"t":["D1","D2"],"site":"s","data":{"a":{"v":[1,2]},"b":{"v":[3,4]}}}`:           "s/D1 s/D2",
		`{"t":["D1"],"series":[{"name":"a","data":[1]},{"name":"b","data":[2]}]}`:         "/D1/a /D1/b",
		`[{"site":"a","dateOpened":"2011-04-27","seen":"D1"}]`:                            "a/D1",
		`[{"site":"a","ab":"2011-04-27","p":{"D1":1}},{"site":"b","ab":"2012-04-27"}]`:    "a/D1",
		`{"sites":[{"opened":"2011-04-27"},{"opened":"2012-04-27"}],"rows":[{"t":"D1"}]}`: "/D1",
	} {
		d := drafted(t, shorthand.Replace(body))
		setsAside := strings.Contains(strings.Join(d.Doubts, ""), "aside")
		if got := idsOf(d); got != shorthand.Replace(want) || setsAside != strings.Contains(body, "Total") {
			t.Errorf("%q gives %s, with %q:\n%s", body, got, d.Doubts, d.YAML)
		}
	}
}

func TestPackedFilesAreDrafted(t *testing.T) {
	table := shorthand.Replace("t,v\nD1,1\n")
	var gzipped, zipped bytes.Buffer
	packer := gzip.NewWriter(&gzipped)
	_, _ = io.WriteString(packer, table)
	_ = packer.Close()
	archive := zip.NewWriter(&zipped)
	for name, text := range map[string]string{"notes.txt": strings.Repeat("words\n", 99), "data_20260101.csv": table} {
		file, _ := archive.Create(name)
		_, _ = io.WriteString(file, text)
	}
	_ = archive.Close()
	for body, want := range map[string]string{gzipped.String(): "format: csv", zipped.String(): "unzip: 'data_*.csv'"} {
		if d := drafted(t, body); idsOf(d) != shorthand.Replace("/D1") || !strings.Contains(d.YAML, want) {
			t.Errorf("%s gives %s", d.YAML, idsOf(d))
		}
	}
}

func TestNumbersAreStoredAsNumbers(t *testing.T) {
	for body, want := range map[string]string{
		"t,gauge,huc,sensorId,v\nD1,7,01491000,12,41.030\n": `{"gauge":"7","huc":"01491000","sensorId":"12","v":41.030}`,
		"t;a;b;note\nD1;1,25;1,250;ok\n":                    `{"a":1.25,"b":1.250,"note":"ok"}`,
		"t;a;b\nD1;0.5;1,250\n":                             `{"a":0.5,"b":1250}`,
		"t,a,b,c\nD1,MM,MM,-9999\nD2,1,MM,2\n":              `{"a":null,"b":null,"c":null}`,
		`[{"t":"D1","v":{"raw":"1.5"},"w":2}]`:              `{"v":{"raw":1.5},"w":2}`,
	} {
		d := drafted(t, shorthand.Replace(body))
		if len(d.Readings) == 0 {
			t.Fatalf("%q gives no readings:\n%s", body, d.YAML)
		}
		if got, _ := jq.MustCompile("del(.t)").One(t.Context(), d.Readings[0].Values); string(got) != want {
			t.Errorf("%q gives %s:\n%s", body, got, d.YAML)
		}
	}
	if d := drafted(t, "t;v\n2026-01-01;1,250\n"); !strings.Contains(d.YAML, "number(null; FILL_IN)") {
		t.Errorf("a decimal sign was guessed:\n%s", d.YAML)
	}
}

func TestManyRowsWithOneTimeAreNoted(t *testing.T) {
	for body, noted := range map[string]bool{
		"t,v\nD1,1\nD1,2\nD2,3\n": true, "t,site\nD1,a\nD1,b\nD1,c\n": true, "t,site\nD1,a\nD1,b\nD2,a\n": false,
	} {
		d := drafted(t, shorthand.Replace(body))
		if strings.Contains(strings.Join(d.Doubts, ""), "one time") != noted {
			t.Errorf("%q gives %q", body, d.Doubts)
		}
	}
}
