package draft

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline/syncline/internal/format/jq"
)

// maxFieldDepth is how far below a row its time, device or key is looked for.
const maxFieldDepth = 4

// field is a place in a set of rows, with the text that each row has there.
type field struct {
	path  string   // jq
	texts []string // "" where a row has none
	// quoted says that some row has a string there, not a number.
	quoted bool
	// parts are the paths of the fields that a time is joined from.
	parts []string
}

// fieldsOf lists the scalars in rows, in order of appearance. Of a nested list
// it takes the first element, as in .siteCode[0].value.
func fieldsOf(rows [][]byte) []*field {
	var fields []*field
	byPath := map[string]*field{}
	var visit func(row int, path string, value []byte, depth int)
	visit = func(row int, path string, value []byte, depth int) {
		if text, err := jq.Text(value); err == nil && depth > 0 {
			if byPath[path] == nil {
				byPath[path] = &field{path: "." + strings.TrimPrefix(path, "."), texts: make([]string, len(rows))}
				fields = append(fields, byPath[path])
			}
			byPath[path].texts[row] = text
			byPath[path].quoted = byPath[path].quoted || jq.KindOf(value) == jq.String
		}
		if depth == maxFieldDepth || len(fields) >= maxSample {
			return
		}
		for name, member := range jq.Members(value) {
			visit(row, path+jq.Field(string(name)), member, depth+1)
		}
		for i, element := range slices.Collect(jq.Elements(value)) {
			if i == 0 || depth == 0 || strings.HasSuffix(path, ".row") {
				visit(row, path+"["+strconv.Itoa(i)+"]", element, depth+1)
			}
		}
	}
	for i, row := range rows {
		visit(i, "", row, 0)
	}
	return fields
}

// A hint is a pattern of names, and how much it says about what a field holds.
type hint struct {
	pattern *regexp.Regexp
	weight  int
}

func hints(weights map[string]int) []hint {
	var all []hint
	for pattern, weight := range weights {
		all = append(all, hint{regexp.MustCompile(`(?i)` + pattern), weight})
	}
	return all
}

var (
	timeHints = hints(map[string]int{
		`time|date|stamp|(\b|_)(ts|tm|t|dt|at)\b|period|interval|epoch|datum|zeit|fecha|时间|日期`:   4,
		`measur|observ|sampl|record|collect|start|from|begin|utc|gmt`:                            2,
		`creat|updat|modif|insert|receiv|publish|upload|request|expir|coverage|local|end\b|to\b`: -3,
	})
	deviceHints = hints(map[string]int{
		`(device|dev|station|site|sensor|[^a]meter|gauge|logger|location|terminal|node|box|buoy|well)[ _."]*(id|no|number|code|ref|reference|sn|name)?(\[0\]\.value)?"?$`: 6,
		`^\."?(sn|serial\w*|stcd|imei|mac|mpan|设备\S*|站\S*|测站\S*)"?$`:                                                                                                      6,
		`^\."?(id|code)"?$`: 3,
		`name"?$`:           -1,
	})
	keyHints = hints(map[string]int{
		`(variable|parameter|param|measure|metric|channel|quantity|element|phenomenon|property|pollutant|sensor|tag|type|unit)[ _."]*(id|code|name|symbol)?(\[0\]\.value)?"?$`: 4,
		`unit|type|property`: -2,
	})
)

func weigh(name string, hints []hint) (total int) {
	for _, h := range hints {
		if h.pattern.MatchString(name) {
			total += h.weight
		}
	}
	return total
}

// best returns the first of the fields with the highest score above zero, or nil.
func best(fields []*field, score func(*field) int) (found *field) {
	highest := 0
	for _, f := range fields {
		if s := score(f); s > highest {
			found, highest = f, s
		}
	}
	return found
}

func (f *field) distinct() int { return len(slices.Compact(slices.Sorted(slices.Values(f.texts)))) }

// byName scores a field that every row has by its name.
func byName(hints []hint) func(*field) int {
	return func(f *field) int {
		if slices.Contains(f.texts, "") {
			return 0
		}
		return weigh(f.path, hints)
	}
}
