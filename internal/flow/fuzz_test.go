package flow

import (
	"encoding/json"
	"testing"
)

func FuzzOutputLine(f *testing.F) {
	for _, line := range []string{`{"id":"a\u00e9","data":{"v": 1}}`, ` {"from":"c","id":7,"deleted":true}`, `["id"]`} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		id, data, err := parseLine(line)
		if err != nil {
			return
		}
		var members map[string]json.RawMessage
		if err := json.Unmarshal(line, &members); err != nil || id == "" || (data == nil) != (string(members["deleted"]) == "true") {
			t.Errorf("%s gives %q, %s: %v", line, id, data, err)
		}
	})
}
