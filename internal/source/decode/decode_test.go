package decode_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/source/decode"
)

type response struct {
	cfg               config.Decoding
	body, contentType string
	from              time.Time
}

func (r response) batch() (decode.Batch, error) {
	if r.cfg.Time == "" {
		r.cfg.Time = ".ts"
	}
	d, err := decode.New(r.cfg)
	if err != nil {
		return decode.Batch{}, err
	}
	doc, _, err := d.Parse([]byte(r.body), r.contentType)
	if err != nil {
		return decode.Batch{}, err
	}
	return d.Rows(context.Background(), doc, "asked", r.from)
}

func lines(batch decode.Batch) string {
	var all []string
	for _, r := range batch.Readings {
		all = append(all, fmt.Sprintf("%s %s", r.AppendID(nil), r.Values))
	}
	for _, r := range batch.Rejected {
		all = append(all, fmt.Sprintf("aside %s: %s", r.Device, r.Cause))
	}
	return strings.Join(all, "\n")
}

func gbk(text string) string {
	encoded, _ := simplifiedchinese.GBK.NewEncoder().String(text)
	return encoded
}

const day = "/2024-01-02T00:00:00.000Z"

func TestReadings(t *testing.T) {
	const chinese = "水库" + day + ` {"站":"水库","ts":"2024-01-02"}`
	byStation := config.Decoding{Device: `."站"`}
	for name, c := range map[string]struct {
		response
		want string
	}{
		"a row stays as received": {
			response{cfg: config.Decoding{Records: ".data[]", Device: ".id", Key: ".m"}, body: `{"data": [{"v": 2882429806056571124, "w": 41.030, "ts": 1704153600, "id": 1001, "m": "a/b"}]}`},
			"1001" + day + `/a/b {"v":2882429806056571124,"w":41.030,"ts":1704153600,"id":1001,"m":"a/b"}`,
		},
		"jq and $device": {
			response{cfg: config.Decoding{Records: ".[$device][] | {ts: .[0], v: .[1], now: 5}", Values: "del(.now)"}, body: `{"asked":[["2024-01-02",1.50]]}`},
			"asked" + day + ` {"ts":"2024-01-02","v":1.50}`,
		},
		"ndjson with a bad line": {
			response{cfg: config.Decoding{Records: ".[] | select(.v)"}, body: "\ufeff{\"ts\":\"2024-01-02\",\"v\":1}\r\n\r\n{oops\r\n{\"ts\":\"2024-01-02\",\"v\":2}"},
			"asked" + day + " {\"ts\":\"2024-01-02\",\"v\":1}\nasked" + day + " {\"ts\":\"2024-01-02\",\"v\":2}\naside asked: line 3 is not JSON",
		},
		"ndjson of one line": {
			response{body: `{"ts":"2024-01-02"}`, contentType: "application/x-ndjson"}, "asked" + day + ` {"ts":"2024-01-02"}`,
		},
		"csv": {
			response{cfg: config.Decoding{Device: ".id"}, body: "Levels\n ID;TS;q;q\n007;2024-01-02;1,5;\n1;2;3;4;5\n"},
			"007" + day + ` {"id":"007","ts":"2024-01-02","q":"1,5","q_2":""}` + "\naside asked: line 4: 5 cells under a header of 4; a cell that holds ';' needs double quotes around it",
		},
		"csv without a header": {
			response{cfg: config.Decoding{Columns: []string{"ts", "v"}}, body: "2024-01-02,1"}, "asked" + day + ` {"ts":"2024-01-02","v":"1"}`,
		},
		"xml list of one": {
			response{cfg: config.Decoding{Records: ".r.rows.row[]"}, body: `<r xmlns:w="u"><rows><w:row ts="2024-01-02"><v unit="m">1&lt;</v><f>a</f><f/></w:row></rows></r>`},
			"asked" + day + ` {"ts":"2024-01-02","v":{"unit":"m","#text":"1<"},"f":["a",""]}`,
		},
		"gbk by header": {response{cfg: byStation, body: gbk("站,ts\n水库,2024-01-02"), contentType: "text/csv; charset=GB2312"}, chinese},
		"gbk by source": {
			response{cfg: config.Decoding{Device: `."站"`, Encoding: "gbk"}, body: gbk(`[{"站":"水库","ts":"2024-01-02"}]`), contentType: "text/html; charset=utf-8"}, chinese,
		},
		"gbk by declaration": {
			response{cfg: config.Decoding{Records: ".a.b[]", Device: `."站"`}, body: gbk(`<?xml version="1.0" encoding="GBK"?><a><b><站>水库</站><ts>2024-01-02</ts></b></a>`)}, chinese,
		},
		"unusable rows are set aside": {
			response{cfg: config.Decoding{Device: ".d", Values: ".v"}, body: `[{"d":"a"},{"d":"a","ts":"2024-01-02","v":null},{"ts":"2024-01-02"},{"d":"b","ts":"2024-01-02"},7]`},
			"a" + day + " null\naside a: time: .ts gives nothing\naside asked: device: .d gives nothing\naside b: values: the row has no .v\n" +
				"aside asked: device: the input is a number, where .d needs an object",
		},
		"stray bytes, by choice": {
			response{cfg: config.Decoding{Encoding: "utf-8"}, body: "ts,v\n2024-01-02,\xb5"}, "asked" + day + ` {"ts":"2024-01-02","v":"` + "\ufffd" + `"}`,
		},
		"values in another letter case": {
			response{cfg: config.Decoding{Values: "{level, flow: .q}"}, body: "TS,Level,Q\n2024-01-02,1,2"}, "asked" + day + ` {"level":"1","flow":"2"}`,
		},
		"values under another name": {
			response{cfg: config.Decoding{Values: "{level, flow}"}, body: `[{"ts":"2024-01-02","flow":null},{"ts":"2024-01-03","stage":1}]`},
			"asked" + day + ` {"level":null,"flow":null}` + "\naside asked: values: the row has no .level",
		},
		"deep values": {
			response{body: `[{"ts":"2024-01-02","v":` + strings.Repeat("[", 199) + strings.Repeat("]", 199) + `}]`},
			"aside asked: values: data nests deeper than the limit of 200 levels",
		},
	} {
		if batch, err := c.batch(); err != nil || lines(batch) != c.want {
			t.Errorf("%s: %v\n got %s\nwant %s", name, err, lines(batch), c.want)
		}
	}
}

func records(source, body string) response {
	return response{cfg: config.Decoding{Records: source}, body: body}
}

func TestEmptyResults(t *testing.T) {
	for _, r := range []response{
		records("", ""), records("", "[]"), records("", "ts,v\n"), records(".data[]", `{"data":[],"notes":[{"a":1}]}`),
		records(".data[]?", `{"data":null}`), records(".data[]?", `{"code":0}`), records(".data[] | select(.ok)", `{"data":[{"ts":1}]}`),
		records(".r.rows.row[]", `<r><rows count="0"/></r>`), records(".r.row[]", "<r>\n</r>"),
	} {
		if batch, err := r.batch(); err != nil || batch.Len() != 0 {
			t.Errorf("%s on %s: %d rows, %v", r.cfg.Records, r.body, batch.Len(), err)
		}
	}
}

func TestWrongResponsesAreErrors(t *testing.T) {
	for _, c := range []struct {
		response
		want string
	}{
		{records(".data[]", `{"items":[{"ts":1}]}`), "no .data where .data[] looks for it, only `{\"items\""},
		{records(".data[]?", `{"items":[{"ts":1}]}`), "no .data"},
		{records("(.data // [])[]", `{"result":{"data":[{"ts":1}]}}`), "no .data"},
		{records(".data[]", `{"msg":"quota","data":null}`), "write []?"},
		{records(".data", `{"data":[{"ts":1}]}`), "gives an array, not a row"},
		{records(".data", `{"items":[]}`), "gives null, not a row"},
		{records("", `{"error":"quota"}`), "gives a string, not a row"},
		{records(".r.row[]", `<r><error>bad key</error></r>`), "bad key"},
		{records("", "<!DOCTYPE html><html><title>Sign in</title>"), "HTML page titled `Sign in`"},
		{records("", "Service Unavailable"), "Service Unavailable"},
		{records(".data[]", "Service Unavailable"), "Service Unavailable"},
		{records("", "when,v\n"), `column called "ts"`},
		{response{cfg: config.Decoding{Format: "csv"}, body: `{"error":"expired"}`}, "expired"},
		{records("", `[{"ts":"2024-01-02"},{"ts`), "cut short"},
		{records("", "{\"ts\":1}\n{\"ts"), "line 2"},
		{records("", "<a><b></a>"), "not XML"},
		{records("", "<a></a></a>"), "unexpected </a>"},
		{records(".a.b[]", "<a><b ts='2024-01-02'/>"), "cut short"},
		{records("", gbk(`["水库"]`)), "set encoding"},
		{records("", strings.Repeat("[", 20_000)), "depth"},
		{records("", strings.Repeat("<a>", 200)), "limit of 100"},
	} {
		if _, err := c.batch(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s on %.60s: got %v, want %q", c.cfg.Records, c.body, err, c.want)
		}
	}
}

func TestRepeatedHour(t *testing.T) {
	for _, c := range []struct{ local, from, utc string }{
		{"01:30 02:00 02:30 02:00 02:30 03:00", "", "23:30 00:00 00:30 01:00 01:30 02:00"},
		{"03:00 02:30 02:00 02:30 02:00 01:30", "", "02:00 01:30 01:00 00:30 00:00 23:30"},
		{"01:00 02:00 02:00 03:00", "", "23:00 00:00 01:00 02:00"},
		{"01:00 01:00 02:00 02:00", "", "23:00 23:00 00:00 00:00"},
		{"01:30 02:00 02:30", "00:30", "23:30 00:00 00:30"},
		{"02:30", "", "01:30"},
		{"02:10 02:20", "", "01:10 01:20"},
		{"02:40 02:50 03:00", "", "01:40 01:50 02:00"},
		{"03:00 02:50 02:40", "", "02:00 01:50 01:40"},
		{"01:50 02:00 02:10", "", "23:50 00:00 00:10"},
		{"02:30", "00:15", "00:30"},
		{"02:30 02:00", "00:30", "00:30 01:00"},
		{"02:00 02:30 03:00", "01:00", "01:00 01:30 02:00"},
		{"02:00 02:30", "00:00", "00:00 00:30"},
	} {
		r := response{
			cfg:  config.Decoding{Timezone: "Europe/Berlin"},
			body: "ts\n2024-10-27 " + strings.ReplaceAll(c.local, " ", "\n2024-10-27 "),
		}
		r.from, _ = time.Parse("2006-01-02 15:04", "2024-10-27 "+c.from)
		batch, err := r.batch()
		var got []string
		for _, reading := range batch.Readings {
			got = append(got, reading.Time.Format("15:04"))
		}
		if err != nil || strings.Join(got, " ") != c.utc {
			t.Errorf("%s from %s: got %s, %v; want %s", c.local, c.from, got, err, c.utc)
		}
	}
}

func TestRowAfterTheMappingIsFixed(t *testing.T) {
	batch, err := records("", `[{"ts":"02/01/2024"}]`).batch()
	if err != nil || len(batch.Rejected) != 1 || !strings.Contains(batch.Rejected[0].Cause, "row_time_format") {
		t.Fatalf("got %s, %v", lines(batch), err)
	}
	d, err := decode.New(config.Decoding{Time: ".ts", RowTimeFormat: "%d/%m/%Y"})
	if err != nil {
		t.Fatal(err)
	}
	if r, err := d.Row(t.Context(), batch.Rejected[0].Row, "d"); err != nil || string(r.AppendID(nil)) != "d"+day {
		t.Errorf("got %s, %v", r.AppendID(nil), err)
	}
}

func FuzzEveryReadingIsAValidRecord(f *testing.F) {
	for _, body := range []string{
		`[{"ts":"2024-01-02","d":"a","v":"\ud83d"}]`, "{\"ts\":1704153600}\n{\n{\"ts\":1}\n", "sep=;\nts;\"v\"\n2024-01-02;1\n1;2;3\n", `<a><ts>2024-01-02</ts><b c="1">x</b></a>`,
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		batch, _ := response{cfg: config.Decoding{Key: ".d"}, body: body}.batch()
		for _, r := range batch.Readings {
			if data, err := record.ParseData(
				r.AppendData(nil),
			); err != nil ||
				string(data) != string(r.AppendData(nil)) {
				t.Errorf("%s: %v", r.AppendData(nil), err)
			}
		}
	})
}
