package config_test

import (
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/config"
)

func TestKeepIsAnAgeOrASizeAndNeverAGuess(t *testing.T) {
	for text, want := range map[string]string{
		"30d": "30d", "2 weeks": "14d", "90m": "1h30m", "1Y": "365d", "500MB": "500 MB", "2 gib": "2.0 GiB", "1G": "1.0 GB",
		"500M": "minutes, months or megabytes", "6 months": "neither an age", "30": "neither an age", "0": "neither an age",
		"0MB": "neither an age", "-1d": "neither an age", "1,5GB": "neither an age", "forever": "leave it out",
	} {
		var got string
		if cfg, err := config.Parse("syncline.yaml", []byte(`collections: {c: {keep: "`+text+`"}}`)); err != nil {
			got = err.Error()
		} else if got = cfg.Collection("c").Keep.String(); got != want {
			got = ""
		}
		if !strings.Contains(got, want) {
			t.Errorf("keep: %s gives %q, want %q", text, got, want)
		}
	}
}
