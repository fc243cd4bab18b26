package timetext_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/format/timetext"
)

func TestDayNumbersAndTheEndOfADay(t *testing.T) {
	for _, c := range []struct{ format, text, want string }{
		{"spreadsheet", "46023", "2026-01-01 00:00:00"},
		{"spreadsheet", "46023,5", "2026-01-01 12:00:00"},
		{"spreadsheet", "46,023.25", "2026-01-01 06:00:00"},
		{"spreadsheet", "46.023,25", "2026-01-01 06:00:00"},
		{"spreadsheet", "46023,125", "2026-01-01 03:00:00"},
		{"spreadsheet", "46023.0417", "2026-01-01 01:00:00"},
		{"spreadsheet", "46023.04168", "2026-01-01 01:00:01"},
		{"spreadsheet", "46023.041666666664", "2026-01-01 01:00:00"},
		{"spreadsheet", "46023.999999999", "2026-01-02 00:00:00"},
		{"spreadsheet", "46023.000002894", "2026-01-01 00:00:00.25"},
		{"spreadsheet", "0", ""},
		{"spreadsheet", "1767323045", ""},
		{"%d/%m/%Y %H:%M", "24/03/2024 24:00", "2024-03-25 00:00:00"},
		{"%d/%m/%Y %T", "31/12/2025 24:00:00", "2026-01-01 00:00:00"},
		{"%Y%m%d%H", "2024020224", "2024-02-03 00:00:00"},
		{"%d/%m/%Y %H:%M", "24/03/2024 24:01", ""},
		{"%d/%m/%Y %H:%M", "30/02/2024 24:00", ""},
	} {
		format, err := timetext.ParseFormat(c.format)
		if err != nil || format.CheckReadable() != nil {
			t.Fatalf("%s cannot be used: %v", c.format, err)
		}
		zone := time.FixedZone("", 3600)
		at, err := timetext.Parser{Format: format, Zone: zone}.Parse(c.text)
		got := ""
		if err == nil {
			got = at.In(zone).Format("2006-01-02 15:04:05.999999999")
		}
		if got != c.want {
			t.Errorf("%s as %s gives %q, %v; want %q", c.text, c.format, got, err, c.want)
		}
	}
}

func TestADayNumberIsNeverAdvisedToBeUnix(t *testing.T) {
	for _, text := range []string{"46023", "46023.5", "46023,5", "4.60235E4"} {
		_, err := timetext.Parse(text)
		if !errors.Is(err, timetext.ErrDayNumber) || strings.Contains(err.Error(), "unix") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
