package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
)

func parseSchedule(keys string) (config.Schedule, error) {
	cfg, err := config.Parse(
		"syncline.yaml",
		[]byte(
			"sources:\n  s:\n    url: http://platform.test/\n    time: .t\n    "+strings.ReplaceAll(
				keys, "; ", "\n    ",
			),
		),
	)
	if err != nil {
		return config.Schedule{}, err
	}
	return cfg.Sources[0].Value.Schedule, nil
}

func TestScheduleMistakesNameTheirKey(t *testing.T) {
	for keys, want := range map[string]string{
		"policy: smart":                            `:5: sources.s.policy: "smart" is not one of`,
		"x: 30m":                                   "s.x: needs policy: slots",
		"interval: 5m":                             "s.interval: needs policy: fixed",
		"policy: slots; T: 59m":                    ":6: sources.s.T: is 59m and must be from 1P to 2P",
		"policy: slots; T: 2.1P":                   "s.T:",
		"policy: slots; x: 61m":                    "s.x: is 1h1m and must be from 0.2P to T",
		"policy: slots; x: 0.19P":                  "s.x:",
		"policy: slots; m: 5m":                     "s.m:",
		"policy: slots; x: 0.3P; m: 0.4P":          "s.m:",
		"policy: slots; n: 2m":                     "s.n:",
		"policy: slots; n: 0.7P":                   "s.n:",
		"policy: slots; x: 0.6":                    "number of periods, such as 0.6P",
		"max_lag: 0":                               "s.max_lag: must be at least",
		"max_lag: {urgent: 1m}":                    "s.max_lag.urgent: unknown key",
		"budget: 100":                              "is not a budget",
		"budget: 0/h":                              "is not a budget",
		"since: yesterday-ish":                     "s.since: is neither a duration",
		"priorities: [{devices: a}]":               "priorities.0.priority: is required",
		"priorities: [{priority: top}]":            `"top" is not one of low, normal, high, critical`,
		"priorities: [{priority: low, days: sat}]": "priorities.0: needs a timezone",
		"priorities: [{hours: 8}]":                 "is not a range of the day",
		"priorities: [{days: mo}]":                 "is not a day",
		"priorities: [{season: feb 30 - mar 2}]":   "is not a part of the year",
	} {
		if _, err := parseSchedule(keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
	for _, keys := range []string{"policy: slots; T: 2P; x: 2h; m: 120m; n: 2 periods", "policy: slots; period: 10m; x: 2m; m: 1m; n: 30s"} {
		if _, err := parseSchedule(keys); err != nil {
			t.Errorf("the ends of the ranges are refused: %v", err)
		}
	}
}

func TestRuleTimesAsPeopleWriteThem(t *testing.T) {
	// A Sunday, 23:30 in Berlin.
	at := time.Date(2026, time.June, 14, 21, 30, 0, 0, time.UTC)
	for keys, want := range map[string]bool{
		"hours: 22:00-06:00": true, "hours: 8-18": false, "hours: 23:30 to 24:00": true, "hours: 10pm - 11:30pm": false, "hours: 0-24": true,
		"days: Sat-Sun": true, "days: mon-fri": false, "days: [tues, sunday]": true, "days: fri–mon": true,
		"season: jun": true, "season: Nov-May": false, "season: 06-15..10-15": false, "season: 15 oct - 14 June": true, "season: jun 1-sep 30": true,
		"days: sun, season: jul": false,
	} {
		s, err := parseSchedule("priorities: [{priority: High, timezone: Europe/Berlin, " + keys + "}]")
		if err != nil {
			t.Errorf("%s: %v", keys, err)
		} else if got := s.Priorities[0].Applies(at, nil); got != want {
			t.Errorf("%s: applies is %t", keys, got)
		}
	}
}

func TestPatternsKnowOnlyTwoSpecialCharacters(t *testing.T) {
	for pattern, want := range map[config.Pattern]bool{"*": true, "site/*": true, "*[1]": true, "site?dam[?]": true, "site/dam1": false, "dam*": false, `*\`: false} {
		if got := pattern.Matches("site/dam[1]"); got != want {
			t.Errorf("%s: got %t", pattern, got)
		}
	}
}
