package decode_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/decode"
)

// BenchmarkDecode reads 1,000 rows, so a millisecond is a microsecond a row.
func BenchmarkDecode(b *testing.B) {
	const (
		rows    = 1000
		jsonRow = `{"station":"dam-17","ts":"2024-01-02T03:04:05Z","level":41.030,"flow":1234.5,"rain":0.2,"battery":12.61,"signal":-71,"status":"normal","temperature":18.25,"quality":"good","sequence":2882429806056571124}`
		csvRow  = "dam-17,2024-01-02T03:04:05Z,41.030,1234.5,0.2,12.61,-71,normal\n"
		xmlRow  = `<r station="dam-17"><ts>2024-01-02T03:04:05Z</ts><level>41.030</level><flow>1234.5</flow><status>normal</status></r>`
	)
	json := `{"data":[` + strings.Repeat(jsonRow+",", rows-1) + jsonRow + "]}"
	for _, c := range []struct {
		name, body string
		cfg        config.Decoding
	}{
		{"json", json, config.Decoding{Records: ".data[]"}},
		{"select", json, config.Decoding{Records: `.data[] | select(.quality == "good")`}},
		{"del", json, config.Decoding{Records: ".data[]", Values: "del(.signal)"}},
		{"pick", json, config.Decoding{Records: ".data[]", Values: "{level: .level}"}},
		{"pick number", json, config.Decoding{Records: ".data[]", Values: "{level: (.level | number)}"}},
		{"update number", json, config.Decoding{Records: ".data[]", Values: "(.level, .flow) |= number"}},
		{"jq values", json, config.Decoding{Records: ".data[]", Values: "{cm: (.level * 100), flow}"}},
		{"jq throughout", json, config.Decoding{Records: ".data | map(. + {site: 1})[]", Device: ".station | ascii_upcase", Time: ".ts | fromdate"}},
		{"ndjson", strings.Repeat(jsonRow+"\n", rows), config.Decoding{}},
		{"csv", "station,ts,level,flow,rain,battery,signal,status\n" + strings.Repeat(csvRow, rows), config.Decoding{}},
		{"xml", "<d>" + strings.Repeat(xmlRow, rows) + "</d>", config.Decoding{Records: ".d.r[]"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.cfg.Device, c.cfg.Time = cmp.Or(c.cfg.Device, ".station"), cmp.Or(c.cfg.Time, ".ts")
			d, err := decode.New(c.cfg)
			if err != nil {
				b.Fatal(err)
			}
			ctx, body := b.Context(), []byte(c.body)
			b.ReportAllocs()
			for b.Loop() {
				doc, err := d.Open(body, "")
				if err != nil {
					b.Fatal(err)
				}
				contents, err := d.Read(ctx, doc, "asked", time.Time{})
				if err != nil || len(contents.Sent(ctx).Times) != rows {
					b.Fatal(err, contents.Len())
				}
			}
		})
	}
}
