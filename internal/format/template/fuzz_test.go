package template_test

import (
	"encoding/json"
	"testing"

	"github.com/syncline/syncline/internal/format/template"
)

func FuzzAValueStaysTextInJSON(f *testing.F) {
	f.Add(`{"a":"x\"{device}","b":[{devices}],"c":{from:%Y}}`, `"},\`)
	f.Fuzz(func(t *testing.T, text, value string) {
		parsed, err := template.Parse(text, template.JSON)
		if err != nil {
			return
		}
		valid := func(value string) bool {
			body, err := parsed.Render(func(*template.Field) (template.Value, error) {
				return template.Value{Texts: []string{value}, Quoted: true}, nil
			})
			return err == nil && json.Valid([]byte(body))
		}
		if valid("z") && !valid(value) {
			t.Errorf("%q breaks %s", value, text)
		}
	})
}
