package transfer_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/internal/upkeep/transfer"
)

type fataler interface{ Fatal(args ...any) }

// node gives each case a collection of its own in one store.
type node struct {
	*store.Store
	collections int
}

func newNode(t testing.TB) *node {
	small := func(string) store.Rules { return store.Rules{MaxData: 64 << 10} }
	return &node{Store: storetest.OpenDir(t, t.TempDir(), store.Options{Rules: small})}
}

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
	err := n.Update(context.Background(), collection, func(tx *store.Tx) error { return tx.Forget(awkward...) })
	if err != nil {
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
		id, _ := jq.Text(jq.Member([]byte(line), "id"))
		records = append(records, id+" "+string(jq.Member([]byte(line), "data")))
	}
	return strings.Join(records, "; ")
}

var awkward = []string{
	"a",
	"b",
	"a.b",
	"id",
	"Time",
	"device",
	"Updated At",
	"data",
	" a",
	"a\r\nb",
	`"q"`,
	"=1+1",
	"-2",
	"-x",
	"@a",
	"'",
	"'=",
	"a,b",
	"x;=1",
	"#a",
	"007",
	"1.5",
	"TRUE",
	"[1]",
	"水",
}

var awkwardText = rapid.SampledFrom(awkward)

func drawObject(t *rapid.T, depth int) string {
	members := make([]string, rapid.IntRange(0, 3).Draw(t, "members"))
	for i := range members {
		value := rapid.SampledFrom(
			[]string{`41.030`, `2882429806056571124`, `-1`, `null`, `true`, `""`, `"\u00e9\/"`, `[1,{"a":"="}]`},
		).Draw(t, "value")
		if kind := rapid.IntRange(0, 2).Draw(t, "kind"); kind == 0 {
			value = string(jq.Quote(awkwardText.Draw(t, "text")))
		} else if kind == 1 && depth > 0 {
			value = drawObject(t, depth-1)
		}
		members[i] = string(jq.Quote(rapid.OneOf(awkwardText, rapid.Just("")).Draw(t, "name"))) + ":" + value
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
		got, want := n.export(t, copied, transfer.ExportOptions{}), n.export(t, original, transfer.ExportOptions{})
		if got != want {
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
			if _, err := strconv.ParseFloat(
				cell, 64,
			); err != nil && cell != "" &&
				strings.ContainsAny(cell[:1], "=+-@\t\r") {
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
	counts, err := n.load(
		"c", strings.NewReplacer(",1.5,", ",2.5,", "Z,,,,", "Z,TRUE,,,").Replace(file), transfer.ImportOptions{},
	)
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
	if counts, err := n.load(
		"other", tombstones, transfer.ImportOptions{},
	); err != nil ||
		counts != (transfer.Counts{Deleted: 1}) {
		t.Errorf("%s: %+v, %v", tombstones, counts, err)
	}
}

func TestSelectionAgreesWithAFilter(t *testing.T) {
	n, start := newNode(t), time.Date(2023, 12, 30, 0, 0, 0, 0, time.UTC)
	devices := []string{"d", "d-1", "d/1", "3000"}
	var changes []store.Change
	for _, prefix := range []string{"", "d/", "gw-"} {
		for _, device := range devices {
			for day := range 4 {
				r := reading.Reading{Device: device, Time: start.AddDate(0, 0, day), Values: []byte("1")}
				changes = append(changes, store.Change{ID: prefix + string(r.AppendID(nil)), Data: r.AppendData(nil)})
			}
		}
	}
	n.write(
		t,
		"c",
		append(
			changes, store.Change{ID: "d/note", Data: record.Data(`{"device":"d","time":"2024-01-01T00:00:00Z"}`)},
		)...)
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
			text, _ := jq.MustCompile(".data.time").Text(context.Background(), []byte(line))
			at, _ := time.Parse(time.RFC3339, text)
			picked := len(s.Devices) == 0
			for _, device := range s.Devices {
				picked = picked || strings.Contains(line, `"device":"`+device+`"`)
			}
			if picked && strings.HasPrefix(line, `{"id":"`+s.Prefix) && !at.Before(s.From) &&
				(s.To.IsZero() || at.Before(s.To)) {
				want.WriteString(line)
			}
		}
		if got := n.export(t, "c", transfer.ExportOptions{Selection: s}); got != want.String() {
			t.Fatalf("got\n%s\nwant\n%s", got, &want)
		}
	})
}
