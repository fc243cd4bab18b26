package sql_test

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/sink"
	"github.com/syncline/syncline/internal/sink/sinktest"
	sqlsink "github.com/syncline/syncline/internal/sink/sql"
)

func TestTypedColumns(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		r := sinktest.New(t, "timezone: Asia/Shanghai, "+d.keys(`index: [s, at], columns: {id: $id, s: , node: $node,
			i: {type: integer}, f: {type: float}, b: {type: boolean}, at: {type: time}, j: {type: json}, n: {type: decimal}}`))
		r.Put(
			"json",
			`{"s":"x","i":9007199254740993,"f":0.1,"b":true,"at":"2026-01-02T03:04:05.678+01:00","j":[1],"n":0.100000000000000000000000000001}`,
			"csv",
			`{"s":"","i":" 1e3","f":"-2.5","b":"No","at":"2026/1/2 8:00","j":"x","n":""}`,
			"sparse",
			`{"s":{"a":1},"i":"","at":1767322800}`,
		)
		r.Deliver()
		r.WantAside()
		d.want("SELECT id, s, node, i, f, CASE WHEN b THEN 1 WHEN NOT b THEN 0 END, j, n FROM readings",
			"json|x|gw|9007199254740993|0.1|1|[1]|0.100000000000000000000000000001",
			`csv||gw|1000|-2.5|0|"x"|<null>`,
			`sparse|{"a":1}|gw|<null>|<null>|<null>|<null>|<null>`)
		utc := d.pick(
			"to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.MS')", "LEFT(at, 23)",
			"strftime('%Y-%m-%d %H:%M:%f', at)",
		)
		d.want(
			"SELECT id, "+utc+" FROM readings", "json|2026-01-02 02:04:05.678", "csv|2026-01-02 00:00:00.000",
			"sparse|2026-01-02 03:00:00.000",
		)
	})
}

func TestValuesThatDoNotFitAreSetAside(t *testing.T) {
	each(t, []string{"sqlite"}, func(t *testing.T, d *database) {
		r := sinktest.New(
			t, d.keys(`columns: {i: {type: integer}, f: {type: float}, b: {type: boolean}, at: {type: time}}`),
		)
		r.Put(
			"a", `{"i":1.5}`, "b", `{"i":9223372036854775808}`, "c", `{"i":1e-999}`, "d", `{"f":"NaN"}`, "e",
			`{"f":1e999}`, "f", `{"b":2}`, "g", `{"at":"2026-01-02 03:00"}`, "h", `{"f":[1]}`, "ok", `{"i":12.0}`,
		)
		r.Deliver()
		r.WantAside(
			"a", "column i", "b", "64 bits", "c", "whole", "d", "column f", "e", "float", "f", "neither", "g",
			"timezone", "h", "an array",
		)
		d.want("SELECT id, i FROM readings", "ok|12")
	})
}

func TestTextStaysText(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		r := sinktest.New(t, d.keys("table: 'odd \"`? name', columns: {'a\"`?; b': .s}"))
		texts := []string{
			"a",
			"A",
			"a ",
			"á",
			"NULL",
			`\N`,
			`\.`,
			"x'); DROP TABLE t; --",
			`"{,}"\`,
			"tab\tline\r\n",
			"?$1",
			"😀",
			"😁",
			strings.Repeat("é", 256),
		}
		for _, suffix := range []string{"", "!"} {
			var want []string
			for _, text := range texts {
				r.Put(text, fmt.Sprintf(`{"s":%s}`, jq.Quote(text+suffix)))
				want = append(want, text+"|"+text+suffix)
			}
			r.Deliver()
			d.want("SELECT * FROM \"odd \"\"`? name\"", want...)
		}
		for _, text := range texts[1:] {
			r.Put(text, "")
		}
		r.Deliver()
		d.want("SELECT id FROM \"odd \"\"`? name\"", "a")
	})
}

func TestNUL(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		r := sinktest.New(t, d.keys("columns: {s: }"))
		r.Put("id\x00", `{"s":"x"}`, "id", `{"s":"y"}`, "value", `{"s":"a\u0000b"}`)
		r.Deliver()
		if d.kind != "postgres" {
			d.want("SELECT * FROM readings", "id\x00|x", "id|y", "value|a\x00b")
		} else {
			r.WantAside("id\x00", "NUL", "value", "NUL")
		}
		r.Put("id\x00", "", "value", "")
		r.Deliver()
		r.WantAside()
		d.want("SELECT * FROM readings", "id|y")
	})
}

// The table must follow records whose rows grow, shrink and vanish.
func TestTableMirrorsTheCollection(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		r := sinktest.New(t, "batch: 7, rows: '.list[]', "+d.keys("columns: {v: {value: ., type: integer}}"))
		random, model := rand.New(rand.NewPCG(1, 2)), map[string][]string{}
		for range 8 {
			var pairs []string
			for range 15 {
				id, list := fmt.Sprint("r", random.IntN(12)), []string{}
				model[id] = nil
				for row := range random.IntN(4) {
					list = append(list, fmt.Sprint(random.IntN(100)))
					model[id] = append(model[id], fmt.Sprintf("%s|%d|%s", id, row+1, list[row]))
				}
				data := `{"list":[` + strings.Join(list, ",") + `]}`
				if random.IntN(5) == 0 {
					data, model[id] = "", nil
				}
				pairs = append(pairs, id, data)
			}
			r.Put(pairs...)
			r.Deliver()
			d.want("SELECT id, row_no, v FROM readings", slices.Concat(slices.Collect(maps.Values(model))...)...)
		}
	})
}

func TestMoreValuesThanOneStatementTakes(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		r := sinktest.New(
			t,
			"rows: 'range(.n)', "+d.keys(
				"columns: {a: ., b: ., c: ., d: ., e: ., f: ., g: ., h: ., i: ., j: ., k: ., l: .}",
			),
		)
		r.Put(append(sinktest.Series("r", 1000, `{"n":1}`), "long", `{"n":5000}`)...)
		r.Deliver()
		d.want("SELECT count(*) FROM readings", "6000")
		r.Put("long", `{"n":2100}`)
		r.Deliver()
		d.want("SELECT count(*) FROM readings", "3100")
	})
}

func TestRowPastThePacketLimit(t *testing.T) {
	each(t, []string{"mysql"}, func(t *testing.T, d *database) {
		limit := d.rows("SELECT @@max_allowed_packet")[0]
		r := sinktest.New(t, d.keys(`columns: {s: '.s * (`+limit+` * .share | floor)'}`))
		r.Put("fits", `{"s":"'","share":0.6}`, "large", `{"s":"x","share":1}`)
		r.Deliver()
		d.want("SELECT id, length(s) > @@max_allowed_packet / 2 FROM readings", "fits|1")
		r.WantAside("large", "more than")
	})
}

func TestOwnTableKeepsItsOtherColumns(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE readings (name varchar(20), v integer, remark varchar(20))")
		r := sinktest.New(t, d.keys("id_column: name, columns: {v: }"))
		r.Put("a", `{"v":1}`)
		r.Deliver()
		d.exec("UPDATE readings SET remark = 'checked'")
		r.Put("a", `{"v":2}`)
		r.Deliver()
		d.want("SELECT * FROM readings", "a|2|checked")
	})
}

func TestFoldingCollationOverwritesNothing(t *testing.T) {
	each(t, []string{"mysql", "sqlite"}, func(t *testing.T, d *database) {
		d.exec(
			"CREATE TABLE readings (id varchar(20) COLLATE " + d.pick("", "utf8mb4_general_ci", "NOCASE") +
				" PRIMARY KEY, v integer)",
		)
		r := sinktest.New(t, d.keys(oneNumber))
		r.Put("a", `{"v":1}`, "A", `{"v":2}`, "b", `{"v":3}`)
		r.Deliver()
		r.WantAside("A", `does not tell this id from "a"`)
		r.Put("A", "", "b", `{"v":4}`)
		r.Deliver()
		r.WantAside()
		d.want("SELECT * FROM readings", "a|1", "b|4")
	})
}

func TestReplayMendsAMapping(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		r := sinktest.New(t, d.keys("columns: {v: .wrong}"))
		r.Put("old", `{"v":1}`)
		since := time.Now()
		r.Put("new", `{"v":2}`)
		r.Deliver()
		r = sinktest.At(t, r.Dir, d.keys("columns: {v: .v}"))
		sinktest.Must(t, r.Replay(t.Context(), since))
		sinktest.Equal(t, r.Report().Backlog, 1)
		r.Deliver()
		d.want("SELECT * FROM readings", "old|<null>", "new|2")
		sinktest.Must(t, r.Replay(t.Context(), time.Time{}))
		r.Deliver()
		d.want("SELECT * FROM readings", "old|1", "new|2")
	})
}

func TestAnExpressionThatFailsOrFindsNothingIsNamed(t *testing.T) {
	each(t, []string{"sqlite"}, func(t *testing.T, d *database) {
		r := sinktest.New(t, d.keys("columns: {misspelt: .lvl, sparse: .note, level: '.level | tonumber'}"))
		table, err := sqlsink.New(r.Spec, r.Node.Config.Sinks[0].Value.SQL, "")
		sinktest.Must(t, err)
		var log strings.Builder
		r.Sink = sink.New(r.Spec, table, r.Node.Store, slog.New(slog.NewTextHandler(&log, nil)))
		r.Put("a", `{"level":1}`, "b", `{"level":2,"note":"x"}`, "c", `{"level":"high"}`)
		r.Deliver()
		r.Put("d", `{"level":3}`)
		r.Deliver()
		r.WantAside("c", "column level: tonumber")
		sinktest.Contains(t, log.String(), "expression=.lvl")
		sinktest.Equal(t, strings.Count(log.String(), "only null"), 1)
	})
}
