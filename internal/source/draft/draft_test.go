package draft_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/draft"
)

func serve(t *testing.T, body string) string {
	server := httptest.NewServer(
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }),
	)
	t.Cleanup(server.Close)
	return server.URL
}

func TestShapes(t *testing.T) {
	for name, c := range map[string]struct{ body, want string }{
		"rows in an envelope": {
			`{"at":"2030-01-01T00:00:00Z","notes":[{"text":"x"}],"data":[{"id":1,"created":"2024-02-01T00:00:00Z","ts":"D1","deviceId":7},{"id":2,"created":"2024-02-02T00:00:00Z","ts":"D2","deviceId":7}]}`,
			"7/D1 7/D2",
		},
		"intervals":          {`{"results":[{"period":{"to":{"utc":"D2"},"from":{"local":"2024-01-01 00:00","utc":"D1"}},"parameter":{"id":2},"value":1704153600}]}`, "/D1"},
		"long csv":           {"dateTime,measure,value\nD1,a,1\nD1,b,2\n", "/D1/a /D1/b"},
		"wide csv":           {" ID,Date,Level\nx1,D1,1\nx1,D2,1\nx2,D1,3\n", "x1/D1 x1/D2 x2/D1"},
		"date and clock":     {"Station;Date;Time\ns;2024-01-01;00:00Z\n", "s/D1"},
		"ndjson":             {`{"sn":"a","time":1704067200000}` + "\n" + `{"sn":"b","time":1704153600000}`, "a/D1 b/D2"},
		"xml":                {`<r><row site="s"><time>D1</time></row><row site="s"><time>D2</time></row></r>`, "s/D1 s/D2"},
		"xml with one row":   {`<r><rows><row site="s"><time>D1</time></row></rows></r>`, "s/D1"},
		"the latest reading": {`{"code":0,"data":{"station":"s","time":"D1"}}`, "s/D1"},
		"series of points": {
			`{"series":[{"info":{"siteName":"x","siteCode":[{"value":"01"}],"siteProperty":[{"value":"ST"}]},"variable":{"variableCode":[{"value":"60"}]},"values":[{"value":[{"dateTime":"D1"},{"dateTime":"D2"}],"method":[{"id":1}]}]}]}`,
			"01/D1/60 01/D2/60",
		},
		"series of cells": {`[{"station_no":"1","parameter_name":"Level","columns":"Timestamp,Value","data":[["D1",1.5]]}]`, "1/D1/Level"},
		"series of pairs": {`[{"sensor_id":"1","points":[[1704067200,1.5],[1704153600,2]]}]`, "1/D1 1/D2"},
		"maps of maps":    {`{"readings":{"a-101":{"cm":[{"ts":"D1"}],"m3s":[{"ts":"D1"}]},"b-102":{"cm":[{"ts":"D2"}],"m3s":[]}}}`, "a-101/D1/cm a-101/D1/m3s b-102/D2/cm"},
		"columns":         {`{"hourly":{"time":["D1","D2"],"rain":[0,1]}}`, "/D1 /D2"},
		"times as names":  {`{"values":{"D1":{"v":1},"D2":{"v":2}}}`, "/D1 /D2"},
	} {
		t.Run(name, func(t *testing.T) {
			days := strings.NewReplacer("D1", "2024-01-01T00:00:00.000Z", "D2", "2024-01-02T00:00:00.000Z")
			d, err := draft.From(t.Context(), draft.Request{URL: serve(t, days.Replace(c.body))})
			if err != nil {
				t.Fatal(err)
			}
			var ids []string
			for _, r := range d.Readings {
				ids = append(ids, string(r.AppendID(nil)))
			}
			if _, err := config.Parse(
				"draft.yaml", []byte(d.YAML),
			); err != nil || len(d.Left) > 0 ||
				strings.Join(ids, " ") != days.Replace(c.want) {
				t.Errorf("%s gives %s, %v, with %q left", d.YAML, ids, err, d.Left)
			}
		})
	}
}

func TestTheURLBecomesATemplateWithoutSecrets(t *testing.T) {
	base := serve(t, `{"next":"/more?page=2","rows":[{"ts":"2024-01-01T00:00:00Z"}]}`)
	d, err := draft.From(t.Context(), draft.Request{
		URL: strings.Replace(base, "//", "//ann:hunter2@", 1) +
			"/stations/007/readings?start=2024-01-01&end=1704153600&api_key=hunter3&limit=50&unit=m",
		Headers: config.Headers{"Authorization": "Bearer hunter4", "Accept": "*/*"},
		Name:    "river",
	})
	if err != nil {
		t.Fatal(err)
	}
	want := `sources:
  river:
    url: ` + strings.Replace(base, "//", "//${RIVER_LOGIN}@", 1) + `/stations/{device}/readings?start={from:date}&end={to:unix}&api_key=${RIVER_API_KEY}&limit=50&unit=m
    headers:
      Accept: '*/*'
      Authorization: '${RIVER_AUTHORIZATION}'
    devices: ['007']
    since: 2024-01-01T00:00:00Z
    limit: 50
    paging:
      next: .next
    format: json
    records: .rows[]
    time: .ts
`
	if d.YAML != want || len(d.Left) != 3 {
		t.Errorf("got\n%s\nwith %q left", d.YAML, d.Left)
	}
	for _, name := range []string{"RIVER_LOGIN", "RIVER_API_KEY", "RIVER_AUTHORIZATION"} {
		t.Setenv(name, "x")
	}
	if _, err := config.Parse("draft.yaml", []byte(d.YAML)); err != nil {
		t.Error(err)
	}
}

func TestWhatCannotBeGuessedIsLeftBlank(t *testing.T) {
	for body, key := range map[string]string{"time,v\n2024-01-01 10:00,1\n": "timezone", "date,v\n01/02/2024,1\n": "row_time_format"} {
		d, err := draft.From(t.Context(), draft.Request{URL: serve(t, body)})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := config.Parse(
			"draft.yaml", []byte(d.YAML),
		); err == nil || !strings.Contains(err.Error(), key) ||
			len(d.Left) != 1 {
			t.Errorf("%s loads with %v, and %q is left", d.YAML, err, d.Left)
		}
	}
}

func TestAResponseWithoutReadingsIsShownWithoutTheKey(t *testing.T) {
	_, err := draft.From(t.Context(), draft.Request{URL: serve(t, `{"error":"bad key hunter22"}`) + "?k=hunter22"})
	if err == nil || !strings.Contains(err.Error(), "bad key") || strings.Contains(err.Error(), "hunter22") {
		t.Errorf("got %v", err)
	}
}
