package config

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func FuzzEveryMistakeIsAnError(f *testing.F) {
	for _, text := range []string{
		"node: a\nlisten: 127.0.0.1:0\ncollections: {a: {tie: 2s, max_record: 1MiB, keep: 30d}}",
		"x-a: &a {time: .t}\nsources:\n  s:\n    <<: *a\n    url: http://p.test/{device}?f={from:%Y-%m-%d}\n    devices: [a, b]\n" +
			"    budget: 10/h\n    overlap: 0.5P\n    since: 7d\n    timezone: +08:00\n" +
			"    priorities: [{priority: low, hours: 22:00-06:00, days: mon-fri, season: nov 15 - mar 15}]",
		"flows:\n  f:\n    trigger: {every: 1m}\n    speed: {read: 1MB/s}\n    services:\n      a:\n        class: collect\n        jq: |\n          .\n        reads: [c]",
		"peers: {h: {url: 'https://h.test', token: \"${T:-t}\", collections: {c: push}}}\nsinks: {c: {sql: {url: 'sqlite:c.db', columns: {v: .v}}}}",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		config, err := Parse("s.yaml", []byte(text))
		if _, placed := errors.AsType[*Error](err); !placed && (err != nil || config == nil) {
			t.Errorf("got %v, which does not say where", err)
		}
	})
}

func FuzzADurationSurvivesItsOwnSpelling(f *testing.F) {
	for _, text := range []string{"1h30m", "0.5 days", "90s", "1h0m10s", "250µs"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if err != nil {
			return
		}
		// Centuries have more nanoseconds than a float has digits.
		if again, err := ParseDuration(
			Duration(d).String(),
		); d < 0 || err != nil ||
			(again-d).Abs() > 10*time.Microsecond {
			t.Errorf("%q is %v, which reads as %v, %v", text, Duration(d), again, err)
		}
	})
}

func FuzzVariablesAreLiteral(f *testing.F) {
	f.Add("# note\nexport A = \"b c\"\r\nB='$x'\nC=")
	f.Fuzz(func(t *testing.T, text string) {
		variables, err := parseVariables("s.env", text)
		if _, placed := errors.AsType[*Error](err); err != nil && !placed {
			t.Errorf("got %v, which does not say where", err)
		}
		for name, value := range variables {
			if !strings.Contains(text, value) || strings.Contains(value, "\n") {
				t.Errorf("%s is %q, which no line holds", name, value)
			}
		}
	})
}
