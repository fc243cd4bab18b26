package transfer_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/syncline/syncline/internal/format/numtext"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/upkeep/transfer"
)

func TestFilesAsUsersBringThem(t *testing.T) {
	n := newNode(t)
	shanghai, _ := timetext.LoadZone("Asia/Shanghai")
	days, _ := timetext.ParseFormat(timetext.Spreadsheet)
	gbk, _ := simplifiedchinese.GBK.NewEncoder().String("站,v\n水库,1\n")
	for _, c := range []struct {
		file, want string
		options    transfer.ImportOptions
	}{
		{file: "", want: ""},
		{file: "Prices\n\nID;Price;PM2.5;on\n007;1.234,50;;TRUE\n", want: `007 {"id":"007","Price":1234.50,"on":true}`},
		{file: "id;a;b;c;d\nx;1.200;0,5;1\u00a0200;10.100.200.100\n", want: `x {"id":"x","a":1200,"b":0.5,"c":1200,"d":"10.100.200.100"}`},
		{file: "id;a;b\nx;1.200;0.5\n", want: `x {"id":"x","a":1.200,"b":0.5}`},
		{file: "id;a\nx;1.200\n", want: `x {"id":"x","a":1.200}`, options: transfer.ImportOptions{Decimal: numtext.Point}},
		{file: "id,a,b,c,d\nx,\"1,200\",−0.5,１２,555 123\n", want: `x {"id":"x","a":1200,"b":-0.5,"c":12,"d":"555 123"}`},
		{file: "id,data\na,\"{\"\"v\"\": 1}\"\n", want: `a {"v":1}`},
		{file: "\ufeff[\n {\"id\": 1, \"v\": 1.0},\n {\"id\": \"b\"}\n]", want: `1 {"id":1,"v":1.0}; b {"id":"b"}`},
		{file: "{\"id\":\"a\",\"data\":{}}\r\n\r\n{\n\"data\":{\"v\":2},\"id\":\"a\"}", want: `p/a {"v":2}`, options: transfer.ImportOptions{Prefix: "p/"}},
		{file: gbk, want: `水库 {"站":"水库","v":1}`, options: transfer.ImportOptions{Encoding: simplifiedchinese.GBK, Naming: transfer.Naming{ID: "站"}}},
		{file: "id,level\nname,m\na,1.5\n", want: `a {"id":"a","level":1.5}`, options: transfer.ImportOptions{UnitRows: 1}},
		{
			file:    "device,time\nd,46023.5\n",
			options: transfer.ImportOptions{Times: timetext.Parser{Zone: shanghai, Format: days}},
			want:    `d/2026-01-01T04:00:00.000Z {"device":"d","time":"2026-01-01T04:00:00Z","values":{"device":"d","time":"46023.5"}}`,
		},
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
	for i := range 2100 {
		fmt.Fprintf(&lines, `{"id":"%d","data":{}}`+"\n", i)
		fmt.Fprintf(&table, "%d,1\n", i)
	}
	for _, c := range []struct{ file, want string }{
		{lines.String() + "\n{\"id\":\"x\",\"data\":{\n{\"id\":\"y\",\"data\":{}}\n", "line 2102: not JSON"},
		{lines.String() + `{"id":"x","dta":{}}`, `line 2101: unexpected "dta"`},
		{"id,v\n" + table.String() + "7,2\n", `line 2102: an earlier row has the same id, "7"`},
		{"device,time,v\nd,2024-01-02,1\nd,2024-01-02,2\n", "line 3: an earlier row"},
		{"[\n{\"id\":1},\n7]", "line 3: a number"},
		{`[{"id":1},`, "ends in the middle"},
		{`{"id":"a","data":[]}`, "line 1: data must be a JSON object"},
		{`{"data":{}}`, "the id is empty"},
		{`{"id":"a","data":{"v":"` + strings.Repeat("x", 65<<10) + `"}}`, "max_record"},
		{`{"id":"a","data":{"v":"` + strings.Repeat("x", 2<<20) + `"}}`, "longer than the limit"},
		{"id,v\na,1\n,2\n", "line 3: id is empty"},
		{"id;v\na;1.200\n", `line 2: "1.200" may be 1.200 or 1200`},
		{"id,v\na,\"1,200\"\n", "--decimal"},
		{"id,v\na,\"1,2\"\n", "may be text or 1.2"},
		{`{"data": [ {"id":1} ]}`, "inside .data"},
		{`{"count":1,"results":[{"id":1}]}`, "inside .results"},
		{"name,v\na,1\n", "--id"},
		{"device,time\nd,2024-01-02 10:00\n", "--timezone"},
		{"device,time\nd,01/02/2024\n", "--time-format"},
		{"PK\x03\x04", "save the sheet as CSV"},
	} {
		collection := n.fresh()
		_, err := n.load(collection, c.file, transfer.ImportOptions{})
		if stored := n.contents(
			t, collection, transfer.Selection{},
		); err == nil || !strings.Contains(err.Error(), c.want) ||
			stored != "" {
			t.Errorf("%.60q: got %v, want %q; stored %.60s", c.file, err, c.want, stored)
		}
	}
}

func TestARowDoesNotReplaceAnUnchangedOneUnseen(t *testing.T) {
	var rows strings.Builder
	for i := range 2100 {
		fmt.Fprintf(&rows, "%d,1\n", i)
	}
	n, table := newNode(t), "id,v\n"+rows.String()
	if _, err := n.load("c", table, transfer.ImportOptions{}); err != nil {
		t.Fatal(err)
	}
	if _, err := n.load(
		"c", table+"7,2\n", transfer.ImportOptions{},
	); err == nil ||
		!strings.Contains(err.Error(), `line 9: a later row has the same id, "7"`) {
		t.Errorf("got %v", err)
	}
	counts, err := n.load("c", strings.Replace(table, "\n7,1", "\n7,2", 1), transfer.ImportOptions{})
	if err != nil || counts != (transfer.Counts{Updated: 1, Unchanged: 2099}) {
		t.Errorf("got %+v, %v", counts, err)
	}
}
