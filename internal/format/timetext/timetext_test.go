package timetext_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/syncline/syncline/internal/format/timetext"
)

func parser(t testing.TB, format, zone string) timetext.Parser {
	t.Helper()
	f, err := timetext.ParseFormat(format)
	if err != nil {
		t.Fatal(err)
	}
	z, err := timetext.LoadZone(zone)
	if err != nil {
		t.Fatal(err)
	}
	return timetext.Parser{Format: f, Zone: z}
}

var spellings = map[string][]string{
	"2024-01-02T03:04:05Z": {
		"2024-01-02T03:04:05Z",
		" 2024-01-02t03:04:05z ",
		"2024-01-02 04:04:05+0100",
		"2024-01-02 04:04:05+01",
		"2024-01-01T23:34:05-03:30",
		"2024-01-02 03:04:05 UTC",
		"2024-01-02 11:04:05 GMT+8",
		"2024-01-02 04:04:05 +0100 CET",
		"2024-01-02T04:04:05+01:00[Europe/Paris]",
		"20240102T030405Z",
		"2024-01-02 11:04:05",
		"2024/1/2 11:04:05",
		"2024.01.02 11:04:05",
		"2024年1月2日 11时04分05秒",
		"20240102110405",
		"20240102 110405",
		"02.01.2024 11:04:05",
		"Tue, 02 Jan 2024 03:04:05 GMT",
		"January 2, 2024 11:04:05 AM",
		"02-JAN-2024 11:04:05",
		"Tue Jan  2 11:04:05 2024",
		"Tue Jan 02 11:04:05 CST 2024",
		"1704164645",
		"1704164645000",
		"1704164645000000",
		"1704164645000000000",
		"1.704164645E9",
		"/Date(1704164645000+0800)/",
	},
	"2024-01-02T03:04:05.123Z": {
		"2024-01-02T03:04:05.123Z", "2024-01-02 11:04:05,123", "2024-01-02T03:04:05.123000000000Z", "1704164645.123",
		"1704164645123", "1704164645123.0", "20240102110405123",
	},
	"2024-01-01T16:00:00Z": {
		"2024-01-02",
		"20240102",
		"2 Jan 2024",
		"2024-01-01 24:00",
		"2024-01-02T00",
		"202401020000",
		"2024-01-02 12:00 am",
		"2024-01-01T15:59:60Z",
		"2024-01-02+08:00",
		"2024-01-01 4:00 PM UTC",
	},
}

func TestSpellings(t *testing.T) {
	p := parser(t, "", "Asia/Shanghai")
	for want, texts := range spellings {
		for _, text := range texts {
			if got, err := p.Parse(text); err != nil || got.Format(time.RFC3339Nano) != want {
				t.Errorf("Parse(%q) = %v, %v; want %s", text, got, err, want)
			}
		}
	}
}

func TestSettings(t *testing.T) {
	for _, c := range []struct{ format, zone, text, want string }{
		{"", "", "2024-01-02", "2024-01-02T00:00:00Z"},
		{"", "UTC-3:30", "2024-01-02 00:00", "2024-01-02T03:30:00Z"},
		{"", "America/Sao_Paulo", "2018-11-04", "2018-11-04T03:00:00Z"},
		{"", "America/New_York", "2024-11-03 01:30 EST", "2024-11-03T06:30:00Z"},
		{"%d/%m/%Y %H:%M", "+01:00", "1/02/2024 10:00", "2024-02-01T09:00:00Z"},
		{"%m/%d/%Y", "", "01/02/2024", "2024-01-02T00:00:00Z"},
		{"%d/%m/%y %H:%M %z", "", "01/02/24 10:00 -0200", "2024-02-01T12:00:00Z"},
		{"%F %R %Z", "Europe/London", "2024-07-01 10:00 BST", "2024-07-01T09:00:00Z"},
		{"%Y%m%d%H", "UTC", "2024010203", "2024-01-02T03:00:00Z"},
		{"unix", "", "-1.5", "1969-12-31T23:59:58.5Z"},
		{"unix_ms", "", "86400000", "1970-01-02T00:00:00Z"},
	} {
		if got, err := parser(t, c.format, c.zone).Parse(c.text); err != nil || got.Format(time.RFC3339Nano) != c.want {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestRefusalsNameTheFix(t *testing.T) {
	for _, c := range []struct{ format, zone, text, want string }{
		{"", "", "2024-01-02 03:04:05", "set timezone"},
		{"", "", "2024-01-02 03:04:05 CST", "set timezone"},
		{"%d/%m/%Y %H:%M", "", "01/02/2024 10:00", "set timezone"},
		{"", "UTC", "01/02/2024 10:00", `"%d/%m/%Y %H:%M" if the day comes first`},
		{"", "UTC", "13/02/2024", "ambiguous"},
		{"", "UTC", "2099010203", "%Y%m%d%H"},
		{"", "UTC", "0", "unix"},
		{"", "UTC", "45293.5", "spreadsheet"},
		{"", "UTC", "2023-02-29", "calendar"},
		{"", "UTC", "0000-00-00 00:00:00", "calendar"},
		{"", "UTC", "9999-12-31T23:00:00-05:00", "calendar"},
		{"%d/%m/%Y", "UTC", "31/02/2024", "calendar"},
		{"%d/%m/%Y", "UTC", "2024-02-01", "does not match"},
		{"", "UTC", "2024-01-02T03:04:05+25:00", "known form"},
		{"", "UTC", "2024-01-02-03", "known form"},
		{"", "UTC", "", "known form"},
		{"", "UTC", "10:00", "known form"},
		{"", "Europe/Berlin", "2024-03-31 02:30", "skipped"},
		{"", "Europe/Berlin", "2024-01-02 03:04 CST", "did not use"},
	} {
		if got, err := parser(t, c.format, c.zone).Parse(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestEveryInstantIsAMeaningOfItsLocalTime(t *testing.T) {
	var parsers []timetext.Parser
	for _, zone := range []string{"Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe"} {
		parsers = append(parsers, parser(t, "datetime", zone))
	}
	rapid.Check(t, func(t *rapid.T) {
		p := rapid.SampledFrom(parsers).Draw(t, "parser")
		_, change := time.Unix(rapid.Int64Range(1e9, 2e9).Draw(t, "near"), 0).In(p.Zone).ZoneBounds()
		want := change.Add(time.Duration(rapid.IntRange(-130, 130).Draw(t, "minutes")) * time.Minute)
		text := p.Format.Format(want, p.Zone)
		earlier, later, err := p.ParseBoth(text)
		if err != nil || later.Before(earlier) || !want.Equal(earlier) && !want.Equal(later) ||
			p.Format.Format(later, p.Zone) != text {
			t.Fatalf("%s: got %v and %v, %v; want %v", text, earlier, later, err, want.UTC())
		}
	})
}

func TestFormat(t *testing.T) {
	at := time.Date(2024, 1, 2, 3, 4, 5, 678_900_000, time.UTC)
	for _, c := range []struct {
		format, zone, want string
		step               time.Duration
	}{
		{"", "", "2024-01-02T03:04:05Z", time.Second},
		{"rfc3339_ms", "+08:00", "2024-01-02T11:04:05.678+08:00", time.Millisecond},
		{"date", "America/Denver", "2024-01-01", 24 * time.Hour},
		{"unix", "", "1704164645", time.Second},
		{"unix_ms", "Asia/Shanghai", "1704164645678", time.Millisecond},
		{"%Y%m%d%H%M", "Asia/Shanghai", "202401021104", time.Minute},
	} {
		p := parser(t, c.format, c.zone)
		if got := p.Format.Format(
			at, p.Zone,
		); got != c.want || p.Format.Step() != c.step ||
			p.Format.CheckReadable() != nil {
			t.Errorf("%+v: got %s, step %v, %v", c, got, p.Format.Step(), p.Format.CheckReadable())
		}
	}
	for _, bad := range []string{"yyyy-MM-dd", "%Y-%q", "%Y%"} {
		if _, err := timetext.ParseFormat(bad); err == nil {
			t.Errorf("ParseFormat(%q) succeeded", bad)
		}
	}
	if parser(t, "%H:%M", "").Format.CheckReadable() == nil {
		t.Error("a format without a date counts as readable")
	}
}

func FuzzParse(f *testing.F) {
	for _, texts := range spellings {
		for _, text := range texts {
			f.Add(text)
		}
	}
	parsers := []timetext.Parser{
		{},
		parser(f, "", "Europe/Berlin"),
		parser(f, "unix", ""),
		parser(f, "%d/%m/%Y %H:%M %Z", "UTC"),
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range parsers {
			got, err := p.Parse(text)
			if err != nil {
				continue
			}
			if again, err := timetext.Parse(got.Format(time.RFC3339Nano)); err != nil || !again.Equal(got) {
				t.Errorf("%q gave %v, which reads back as %v, %v", text, got, again, err)
			}
			if standard, err := time.Parse(time.RFC3339, text); err == nil && !standard.Equal(got) {
				t.Errorf("%q gave %v, want %v", text, got, standard)
			}
		}
	})
}
