package config

import (
	"errors"
	"testing"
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
