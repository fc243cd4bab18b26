package transfer_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"
	"pgregory.net/rapid"

	"github.com/syncline/syncline/internal/expr"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/internal/timetext"
	"github.com/syncline/syncline/internal/transfer"
)

type fataler interface{ Fatal(args ...any) }

// node gives each case a collection of its own in one store.
type node struct {
	*store.Store
	collections int
}

func newNode(t *testing.T) *node { return &node{Store: storetest.Open(t)} }

func (n *node) fresh() string {
	n.collections++
	return "c" + strconv.Itoa(n.collections)
}

func (n *node) write(t fataler, collection string, changes ...store.Change) {
	if _, err := n.Write(context.Background(), collection, changes...); err != nil {
		t.Fatal(err)
	}
}

func (n *node) clear(t fataler, collection string) {
	if err := n.Update(context.Background(), collection, func(tx *store.Tx) error { return tx.Forget(awkward...) }); err != nil {
		t.Fatal(err)
	}
}

func (n *node) export(t fataler, collection string, options transfer.ExportOptions) string {
	var out bytes.Buffer
	if _, err := transfer.Export(context.Background(), n.Store, collection, &out, options); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func (n *node) load(collection, file string, options transfer.ImportOptions) (transfer.Counts, error) {
	return transfer.Import(context.Background(), n.Store, collection, strings.NewReader(file), options)
}

// contents lists "id data" for each selected record, joined by "; ".
func (n *node) contents(t fataler, collection string, selection transfer.Selection) string {
	var records []string
	for line := range strings.Lines(n.export(t, collection, transfer.ExportOptions{Selection: selection})) {
		id, _ := expr.Text(expr.Member([]byte(line), "id"))
		records = append(records, id+" "+string(expr.Member([]byte(line), "data")))
	}
	return strings.Join(records, "; ")
}

var awkward = []string{
	"a", "b", "a.b", "id", "Updated At", "data", " a", "a\r\nb", `"q"`, "=1+1", "-2", "-x", "@a", "'", "'=", "a,b", "x;=1", "#a", "007", "1.5", "TRUE", "[1]", "水",
}

var awkwardText = rapid.SampledFrom(awkward)

func drawObject(t *rapid.T, depth int) string {
	members := make([]string, rapid.IntRange(0, 3).Draw(t, "members"))
	for i := range members {
		value := rapid.SampledFrom([]string{`41.030`, `2882429806056571124`, `-1`, `null`, `true`, `""`, `"\u00e9\/"`, `[1,{"a":"="}]`}).Draw(t, "value")
		if kind := rapid.IntRange(0, 2).Draw(t, "kind"); kind == 0 {
			value = string(expr.Quote(awkwardText.Draw(t, "text")))
		} else if kind == 1 && depth > 0 {
			value = drawObject(t, depth-1)
		}
		members[i] = string(expr.Quote(rapid.OneOf(awkwardText, rapid.Just("")).Draw(t, "name"))) + ":" + value
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestExportsImportBackExactly(t *testing.T) {
	n := newNode(t)
	rapid.Check(t, func(t *rapid.T) {
		n.clear(t, "original")
		n.clear(t, "copied")
		original, copied, everything := "original", "copied", transfer.Selection{Deleted: true}
		var changes []store.Change
		for range rapid.IntRange(1, 6).Draw(t, "records") {
			changes = append(changes, store.Change{ID: awkwardText.Draw(t, "id"), Data: record.Data(drawObject(t, 2))})
		}
		n.write(t, original, changes...)
		format := rapid.SampledFrom([]transfer.Format{transfer.CSV, transfer.CSV, transfer.NDJSON}).Draw(t, "format")
		file := n.export(t, original, transfer.ExportOptions{Format: format, Selection: everything})
		if _, err := n.load(copied, file, transfer.ImportOptions{}); err != nil {
			t.Fatal(file, err)
		}
		if got, want := n.export(t, copied, transfer.ExportOptions{}), n.export(t, original, transfer.ExportOptions{}); got != want {
			t.Fatalf("through\n%s\ngot\n%s\nwant\n%s", file, got, want)
		}
		if format == transfer.CSV {
			checkNoFormulas(t, file)
		}
	})
}

func checkNoFormulas(t *rapid.T, file string) {
	rows, err := csv.NewReader(strings.NewReader(file)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, cells := range rows {
		for _, cell := range cells {
			if _, err := strconv.ParseFloat(cell, 64); err != nil && cell != "" && strings.ContainsAny(cell[:1], "=+-@\t\r") {
				t.Fatalf("cell %q would be a formula", cell)
			}
		}
	}
}

func TestEditedSheet(t *testing.T) {
	n, then := newNode(t), time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)
	n.write(t, "c",
		store.Change{ID: "a", UpdatedAt: then, Data: record.Data(`{"name":"x","values":{"level":41.030}}`)},
		store.Change{ID: "b", UpdatedAt: then, Data: record.Data(`{"name":"12","values":{"level":"1.5"}}`)},
		store.Change{ID: "c", UpdatedAt: then, Data: record.Data(`{}`)})
	file := n.export(t, "c", transfer.ExportOptions{Format: transfer.CSV, Selection: transfer.Selection{Deleted: true}})
	const want = `id,updatedAt,deleted,name,values.level,data
a,2024-01-02T00:00:00Z,,x,41.030,
b,2024-01-02T00:00:00Z,,12,1.5,"{""name"":""12"",""values"":{""level"":""1.5""}}"
c,2024-01-02T00:00:00Z,,,,
`
	if file != want {
		t.Fatalf("got\n%s", file)
	}
	counts, err := n.load("c", strings.NewReplacer(",1.5,", ",2.5,", "Z,,,,", "Z,TRUE,,,").Replace(file), transfer.ImportOptions{})
	got := n.contents(t, "c", transfer.Selection{})
	if err != nil || counts != (transfer.Counts{Updated: 1, Deleted: 1, Unchanged: 1}) ||
		got != `a {"name":"x","values":{"level":41.030}}; b {"name":"12","values":{"level":"2.5"}}` {
		t.Errorf("%+v, %v: %s", counts, err, got)
	}
	if edited, _ := n.Get(t.Context(), "c", "b"); !edited.UpdatedAt().After(then) {
		t.Errorf("the edit is dated %v", edited.UpdatedAt())
	}
	tombstones := n.export(t, "c", transfer.ExportOptions{Selection: transfer.Selection{Prefix: "c", Deleted: true}})
	n.write(t, "other", store.Change{ID: "c", Data: record.Data(`{}`)})
	if counts, err := n.load("other", tombstones, transfer.ImportOptions{}); err != nil || counts != (transfer.Counts{Deleted: 1}) {
		t.Errorf("%s: %+v, %v", tombstones, counts, err)
	}
}

func TestFilesAsUsersBringThem(t *testing.T) {
	n := newNode(t)
	shanghai, _ := timetext.LoadZone("Asia/Shanghai")
	gbk, _ := simplifiedchinese.GBK.NewEncoder().String("站,v\n水库,1\n")
	for _, c := range []struct {
		file, want string
		options    transfer.ImportOptions
	}{
		{file: "", want: ""},
		{file: "Prices\n\nID;Price;PM2.5;on\n007;1.234,50;;TRUE\n", want: `007 {"id":"007","Price":1234.50,"on":true}`},
		{file: "id;a;b;c;d\nx;1.200;0,5;1\u00a0200;10.100.200.100\n", want: `x {"id":"x","a":1200,"b":0.5,"c":1200,"d":"10.100.200.100"}`},
		{file: "id;a;b\nx;1.200;0.5\n", want: `x {"id":"x","a":1.200,"b":0.5}`},
		{file: "id;a\nx;1.200\n", want: `x {"id":"x","a":1.200}`, options: transfer.ImportOptions{Decimal: transfer.Point}},
		{file: "id,a,b,c,d\nx,\"1,200\",−0.5,１２,555 123\n", want: `x {"id":"x","a":1200,"b":-0.5,"c":12,"d":"555 123"}`},
		{file: "id,data\na,\"{\"\"v\"\": 1}\"\n", want: `a {"v":1}`},
		{file: "\ufeff[\n {\"id\": 1, \"v\": 1.0},\n {\"id\": \"b\"}\n]", want: `1 {"id":1,"v":1.0}; b {"id":"b"}`},
		{file: "{\"id\":\"a\",\"data\":{}}\r\n\r\n{\n\"data\":{\"v\":2},\"id\":\"a\"}", want: `p/a {"v":2}`, options: transfer.ImportOptions{Prefix: "p/"}},
		{file: gbk, want: `水库 {"站":"水库","v":1}`, options: transfer.ImportOptions{Encoding: simplifiedchinese.GBK, Naming: transfer.Naming{ID: "站"}}},
		{file: `{"a":1,"b":2}`, want: `1-2 {"a":1,"b":2}`, options: transfer.ImportOptions{Naming: transfer.Naming{ID: `"\(.a)-\(.b)"`}}},
		{
			file: "Device,Time,v\nd1,2024-01-02 08:00,1\n", options: transfer.ImportOptions{Times: timetext.Parser{Zone: shanghai}},
			want: `d1/2024-01-02T00:00:00.000Z {"device":"d1","time":"2024-01-02T00:00:00Z","values":{"device":"d1","time":"2024-01-02 08:00","v":1}}`,
		},
	} {
		collection := n.fresh()
		_, err := n.load(collection, c.file, c.options)
		if got := n.contents(t, collection, transfer.Selection{}); err != nil || got != c.want {
			t.Errorf("%q: %v\n got %s\nwant %s", c.file, err, got, c.want)
		}
	}
}

func TestABadFileStoresNothing(t *testing.T) {
	n := newNode(t)
	var lines, table strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&lines, `{"id":"%d","data":{}}`+"\n", i)
		fmt.Fprintf(&table, "%d,1\n", i)
	}
	for _, c := range []struct{ file, want string }{
		{lines.String() + "\n{\"id\":\"x\",\"data\":{\n{\"id\":\"y\",\"data\":{}}\n", "line 5002: not JSON"},
		{lines.String() + `{"id":"x","dta":{}}`, `line 5001: unexpected "dta"`},
		{"id,v\n" + table.String() + "7,2\n", `line 5002: an earlier row has the same id, "7"`},
		{"device,time,v\nd,2024-01-02,1\nd,2024-01-02,2\n", "line 3: an earlier row"},
		{"[\n{\"id\":1},\n7]", "line 3: a number"},
		{`[{"id":1},`, "ends in the middle"},
		{`{"id":"a","data":[]}`, "line 1: data must be a JSON object"},
		{`{"data":{}}`, "the id is empty"},
		{`{"id":"a","data":{"v":"` + strings.Repeat("x", 5<<20) + `"}}`, "max_record"},
		{`{"id":"a","data":{"v":"` + strings.Repeat("x", 18<<20) + `"}}`, "longer than the limit"},
		{"id,v\na,1\n,2\n", "line 3: id is empty"},
		{"id;v\na;1.200\n", `line 2: "1.200" may be 1.200 or 1200`},
		{"id,v\na,\"1,200\"\n", "--decimal"},
		{"id,v\na,\"1,2\"\n", "may be text or 1.2"},
		{"name,v\na,1\n", "--id"},
		{"device,time\nd,2024-01-02 10:00\n", "--timezone"},
		{"device,time\nd,01/02/2024\n", "--time-format"},
		{"PK\x03\x04", "save the sheet as CSV"},
	} {
		collection := n.fresh()
		_, err := n.load(collection, c.file, transfer.ImportOptions{})
		if stored := n.contents(t, collection, transfer.Selection{}); err == nil || !strings.Contains(err.Error(), c.want) || stored != "" {
			t.Errorf("%.60q: got %v, want %q; stored %.60s", c.file, err, c.want, stored)
		}
	}
}

func TestSelectionAgreesWithAFilter(t *testing.T) {
	n, start := newNode(t), time.Date(2023, 12, 30, 0, 0, 0, 0, time.UTC)
	devices := []string{"d", "d-1", "d/1", "3000"}
	var changes []store.Change
	for _, prefix := range []string{"", "d/", "gw-"} {
		for _, device := range devices {
			for day := range 5 {
				r := reading.Reading{Device: device, Time: start.AddDate(0, 0, day), Values: []byte("1")}
				changes = append(changes, store.Change{ID: prefix + string(r.AppendID(nil)), Data: r.AppendData(nil)})
			}
		}
	}
	n.write(t, "c", append(changes, store.Change{ID: "d/note", Data: record.Data(`{"device":"d","time":"2024-01-01T00:00:00Z"}`)})...)
	all := n.export(t, "c", transfer.ExportOptions{})
	rapid.Check(t, func(t *rapid.T) {
		bound := rapid.Map(rapid.IntRange(-1, 10), func(halfDays int) time.Time {
			if halfDays < 0 {
				return time.Time{}
			}
			return start.Add(time.Duration(halfDays) * 12 * time.Hour)
		})
		s := transfer.Selection{
			Prefix:  rapid.SampledFrom([]string{"", "d/", "gw-"}).Draw(t, "prefix"),
			Devices: rapid.SliceOfN(rapid.SampledFrom(devices), 0, 2).Draw(t, "devices"),
			From:    bound.Draw(t, "from"), To: bound.Draw(t, "to"),
		}
		var want strings.Builder
		for line := range strings.Lines(all) {
			text, _ := expr.MustCompile(".data.time").Text(context.Background(), []byte(line))
			at, _ := time.Parse(time.RFC3339, text)
			picked := len(s.Devices) == 0
			for _, device := range s.Devices {
				picked = picked || strings.Contains(line, `"device":"`+device+`"`)
			}
			if picked && strings.HasPrefix(line, `{"id":"`+s.Prefix) && !at.Before(s.From) && (s.To.IsZero() || at.Before(s.To)) {
				want.WriteString(line)
			}
		}
		if got := n.export(t, "c", transfer.ExportOptions{Selection: s}); got != want.String() {
			t.Fatalf("got\n%s\nwant\n%s", got, &want)
		}
	})
}
