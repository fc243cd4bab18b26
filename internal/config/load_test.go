package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAMistakeNamesItsFileLineAndKey(t *testing.T) {
	bomb := "x-0: &a0 [1,1,1,1,1,1,1,1,1,1]\n"
	for i := 1; i < 9; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s1]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for text, want := range map[string]string{
		"node: a\nsorces: {}":                        `s.yaml:2: sorces: unknown key; did you mean "sources"?`,
		"collections:\n  a:\n    colour: red":        `s.yaml:3: collections.a.colour: unknown key; the keys here are priority, tie,`,
		"collections:\n  a:\n\n    tie: 5":           `s.yaml:4: collections.a.tie: "5" is not a duration`,
		"collections:\n  a: {priority: high}":        `s.yaml:2: collections.a.priority: "high" is not a whole number`,
		"collections:\n  a: {priority: 99999999999}": `is too large`,
		"collections:\n  a: {max_record: '1,5MB'}":   `is not a size`,
		"collections:\n  a: {max_record: 1GB}":       `s.yaml:2: collections.a.max_record: must be above 0`,
		"collections:\n  Tariffs: {}":                `s.yaml:2: collections.Tariffs: "Tariffs" is not a collection name`,
		"collections: [{a: b}]":                      `s.yaml:1: collections: expected keys and values, found a list`,
		"node: {name}":                               `put text that starts with { or [ in quotes`,
		"data: d\nnode: {node}/":                     `put text in quotes`,
		"data: d\nnode: %d/%m":                       `put text in quotes`,
		"data: d\nnode: .a | {b: .c}":                `put text in quotes`,
		"node: a\nNode: b":                           `s.yaml:2: Node: is given twice`,
		"node: a\nnode: b":                           `s.yaml:2: not valid YAML`,
		"node: a\n---\nnode: b":                      `s.yaml:3: a second YAML document`,
		"\nnode: ${SYNCLINE_UNSET}":                  `s.yaml:2: node: the environment variable SYNCLINE_UNSET is not set`,
		"store: mysql://root:hunter2@db":             `s.yaml:1: store: must be a postgres:// URL`,
		"store: hunter2\n  oops: [":                  `not valid YAML`,
		"data: d\nnode:\u00a0a":                      `s.yaml:2: has a no-break space`,
		"\nnode: caf\xe9":                            `s.yaml:2: is not UTF-8`,
		"nod: a\ndat: b":                             "did you mean \"node\"?\ns.yaml:2: dat:",
		"collections:\n  a:\n    max-record: 1GB":    `s.yaml:3: collections.a.max_record: must be above 0`,
		"data: ~/syncline":                           `s.yaml:1: data: ~ is a shell's word`,
		"sources:\n  a: {since: 6M}":                 `s.yaml:2: sources.a.since: "6M" could be minutes or months`,
		"sources:\n  a: {max_lag: 1M}":               `could be minutes or months`,
		"sources:\n  a: {headers: {Key: a, key: b}}": `s.yaml:2: sources.a.headers.key: is given twice`,
		"collections:\n\ta: {}":                      `s.yaml:2: not valid YAML: found character that cannot start any token; indent with spaces`,
		"```yaml\nnode: a\n```":                      "remove the ``` lines",
		"sources:\n  a: {since: 01/02/2026}":         `nor a time, such as 2026-01-31`,
		bomb:                                         `more than the limit`,
	} {
		_, err := Parse("s.yaml", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestValuesAreReadAsTyped(t *testing.T) {
	t.Setenv("ODD", "a: b # c\n'd")
	t.Setenv("RANK", "7")
	for text, want := range map[string]string{
		"node: 007": "007", "node: 1e3": "1e3", "node: no": "no", "NODE: 1.10": "1.10", `"node": 'a''b'`: "a'b",
		"node: ${ODD}": "a: b # c\n'd", "node: $${ODD} $ODD": "${ODD} $ODD", "node: ${SYNCLINE_UNSET:-gw}-${RANK}": "gw-7",
		"node: >-\n  a\n  b\n": "a b", "# note\n---\nnode: a # why\n": "a",
	} {
		if config, err := Parse("s.yaml", []byte(text)); err != nil || config.Node != want {
			t.Errorf("%q: got %+v, %v; want %q", text, config, err, want)
		}
	}
}

func TestAFileSavedOnWindowsWithAnchors(t *testing.T) {
	t.Setenv("RANK", "7")
	path := filepath.Join(t.TempDir(), "s.yaml")
	text := "\ufeffdata: here\nx-base: &base\n  priority: ${RANK}\n  tie: 1h\ncollections:\n  '*': {priority: -1}\n  a:\n    <<: *base\n    tie: 5 s\n"
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if want := filepath.Join(filepath.Dir(path), "here"); string(config.Data) != want {
		t.Errorf("data is %s, want %s", config.Data, want)
	}
	if got, want := fmt.Sprint(
		rules(config, "a"), rules(config, "b"), rules(config, "_tokens"),
	), "[7 5s 4194304 false] [-1 2s 4194304 false] [0 2s 4194304 false]"; got != want {
		t.Errorf("rules are %s, want %s", got, want)
	}
}

func TestAMergeOverridesKeysInAnySpellingAndKeepsNamesAsWritten(t *testing.T) {
	config, err := Parse("s.yaml", []byte(`
x-base: &base {max_record: 1, Tie: 1s}
x-body: &body {id: 1, ID: 2, n: 3}
collections: {a: {<<: *base, max-record: 2, tie: 2s}}
sources: {s: {url: "http://p.test", time: .t, json: {<<: *body, n: 4}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(
		rules(config, "a"), string(config.Sources[0].Value.JSON),
	), `[0 2s 2 false]{"n":4,"id":1,"ID":2}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func rules(config *Config, collection string) []any {
	c := config.Collection(collection)
	return []any{c.Priority, c.Tie.Std(), int(c.MaxRecord), c.ReadOnly}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "150ms": 150 * time.Millisecond, "1h30m": 90 * time.Minute, "1.5H": 90 * time.Minute, "15 minutes": 15 * time.Minute,
		"7d": 7 * day, "2 weeks": 14 * day, "10s": 10 * time.Second, "1h0m10s": time.Hour + 10*time.Second, "20m": 20 * time.Minute,
	} {
		got, err := ParseDuration(text)
		if again, _ := ParseDuration(Duration(got).String()); got != want || again != want || err != nil {
			t.Errorf("%q: got %v, %v, printed as %s; want %v", text, got, err, Duration(got), want)
		}
	}
	for _, text := range []string{"", "5", "-1s", "1,5h", "3 months", "3M", "1Y 6M", "1h30", "999y"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}
