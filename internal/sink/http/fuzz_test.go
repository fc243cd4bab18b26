package http

import (
	"regexp"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/sink"
)

const (
	influxName  = `(?:[^, =\\\n]|\\+[^\\\n])+`
	influxField = influxName + `=(?:"(?:[^"\\\n]|\\.)*"|true|false|-?\d+i|-?\d[\d.eE+-]*)`
)

var influxLine = regexp.MustCompile(
	`^m(?:,` + influxName + `=` + influxName + `)+ ` + influxField + `(?:,` + influxField + `)* -?\d+$`,
)

func FuzzARowIsOneLine(f *testing.F) {
	f.Add("gw/a%2Fb/2026-01-02T03:00:00.000Z/k 1", []byte(`{"values":{"a b":1e3,"n":"12","s":"x\n\"\\","o":{"p":[]}}}`))
	f.Add(`a=,\b`, []byte(`{"time":1767322800,"on":true}`))
	encoder, err := newLineEncoder(sink.Spec{Collection: "m"}, &config.Point{Integers: []string{"n"}})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, id string, text []byte) {
		data, err := record.ParseData(text)
		if err != nil || id == "" {
			return
		}
		line, _ := encoder.encode(
			t.Context(), &sink.Input{ID: id, UpdatedAt: time.Unix(1, 0), Value: jq.Raw(data), Number: 2},
		)
		if line != nil && !influxLine.Match(line) {
			t.Errorf("%q with %s gives %q", id, data, line)
		}
	})
}
