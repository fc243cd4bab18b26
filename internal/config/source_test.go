package config_test

import (
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/config"
)

func TestMistakesInASource(t *testing.T) {
	const head = "sources:\n  river:\n    time: .t\n"
	for keys, want := range map[string]string{
		"url: http://p.test:${NO_SUCH_PORT:-}/":                                             "f.yaml:4: sources.river.url: has a colon",
		"limit: 5":                                                                          "f.yaml:2: sources.river.url: is required",
		"url: p.test/?key=hunter2":                                                          "f.yaml:4: sources.river.url: must be a URL",
		"url: http://p.test/?a={form}":                                                      "f.yaml:4: sources.river.url: unknown placeholder {form}",
		"url: http://{device}.test/; devices: [a]":                                          "f.yaml:4: sources.river.url: a placeholder cannot stand in the host",
		"url: http://p.test/{device}":                                                       "f.yaml:2: sources.river.devices: is required",
		"url: http://p.test/; devices: [a]":                                                 "f.yaml:5: sources.river.devices: needs {device}",
		"url: http://p.test/{devices}; devices: [a]":                                        "sources.river.device: is required with {devices}",
		"url: http://p.test/; paging: {cursor: .c}":                                         "f.yaml:5: sources.river.paging.cursor: needs {cursor}",
		"url: http://p.test/; paging: {next: '.['}":                                         "f.yaml:5: sources.river.paging.next: invalid jq",
		"url: http://p.test/; records: '.['":                                                "f.yaml:5: sources.river.records: invalid jq",
		"url: http://p.test/?n={limit}":                                                     "sources.river.limit: is required",
		"url: http://p.test/; time_format: iso":                                             "f.yaml:5: sources.river.time_format: unknown time format",
		"url: http://p.test/; concurrency: 0":                                               "f.yaml:5: sources.river.concurrency: must be from 1",
		"url: http://p.test/; auth: {expired: .x}":                                          "f.yaml:5: sources.river.auth.expired: needs login",
		"url: http://p.test/; tls: {cert: a.pem}":                                           "f.yaml:5: sources.river.tls: cert and key go together",
		"url: http://p.test/; headers: {A: \"a\\nb\"}":                                      "f.yaml:5: sources.river.headers.A: holds a line break",
		"url: http://p.test/{device}; devices: {url: hunter2}":                              "f.yaml:5: sources.river.devices.url: must be a URL",
		"url: http://p.test/\n  lake: {time: .t, url: 'http://p.test/', collection: river}": "f.yaml:5: sources.lake.prefix: shares the collection",
	} {
		_, err := config.Parse("f.yaml", []byte(head+"    "+strings.ReplaceAll(keys, "; ", "\n    ")))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s:\n got %v\nwant %s", keys, err, want)
		}
	}
}
