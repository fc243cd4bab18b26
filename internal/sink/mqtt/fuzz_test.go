package mqtt

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/sink"
)

// No id or value makes a topic that a broker refuses, or one of another shape than its template's.
func FuzzTopic(f *testing.F) {
	f.Add("{node}/{collection}/{device}/{.v}/{id}", "a%2Fb/2026-01-02T03:00:00.000Z", "x/+/#")
	f.Add("{ .v }{id}", "#\x00\uffff", "$SYS")
	f.Fuzz(func(t *testing.T, template, id, value string) {
		parsed, err := parseTopic(template, sink.Spec{Collection: "c", Node: "$gw/1"})
		if err != nil || !utf8.ValidString(template) {
			return
		}
		levels := 1
		for _, p := range parsed {
			if p.value != nil && !p.device && !p.value.IsPath() {
				return // jq may never end
			}
			levels += strings.Count(p.literal, "/")
			if p.id {
				levels += strings.Count(id, "/")
			}
		}
		row := append(jq.AppendQuote([]byte(`{"v":`), value), '}')
		name, err := parsed.render(t.Context(), &sink.Input{ID: id, Value: jq.Raw(row)})
		if err != nil {
			return
		}
		if len(name) == 0 || !utf8.Valid(name) || bytes.ContainsFunc(name, forbidden) ||
			name[0] == '$' && template[0] != '$' || bytes.Count(name, []byte("/"))+1 != levels {
			t.Errorf("%q gives %q", template, name)
		}
	})
}
