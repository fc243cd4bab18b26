package config

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/format/timetext"
)

// Zone is a time zone, by name or as an offset such as +08:00.
type Zone struct{ *time.Location }

// UnmarshalText implements encoding.TextUnmarshaler.
func (z *Zone) UnmarshalText(text []byte) (err error) {
	z.Location, err = timetext.LoadZone(string(text))
	return err
}

// cycle is a range of a day, a week or a year. It includes both its ends, and
// wraps around if last is before first.
type cycle struct{ first, last int }

func (c cycle) contains(value int) bool {
	if c.first <= c.last {
		return c.first <= value && value <= c.last
	}
	return value >= c.first || value <= c.last
}

var rangeSeparator = regexp.MustCompile(`\s*(\.\.|–|\sto\s|\s-\s)\s*`)

// ends splits a range. A single value is both of its ends.
func ends(text []byte) (first, last string) {
	whole := strings.ToLower(strings.TrimSpace(string(text)))
	parts := rangeSeparator.Split(whole, 2)
	if len(parts) == 1 {
		parts = strings.SplitN(whole, "-", 2)
	}
	return strings.TrimSpace(parts[0]), strings.TrimSpace(parts[len(parts)-1])
}

// parseAny returns the time and the index of the first layout that fits, or -1.
func parseAny(text string, layouts ...string) (time.Time, int) {
	for i, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, i
		}
	}
	return time.Time{}, -1
}

// Hours is a range of the day, without its end.
type Hours struct{ cycle }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hours) UnmarshalText(text []byte) error {
	const minutesADay = 24 * 60
	minute := func(clock string) int {
		if clock == "24" || clock == "24:00" {
			return minutesADay
		}
		t, layout := parseAny(clock, "15:04", "15", "3pm", "3:04pm")
		if layout < 0 {
			return -1
		}
		return t.Hour()*60 + t.Minute()
	}
	from, to := ends(text)
	first, end := minute(from), minute(to)
	if first < 0 || end < 0 || first == end {
		return fmt.Errorf("%.40q is not a range of the day, such as 08:00-18:00 or 22:00-06:00", text)
	}
	h.cycle = cycle{first % minutesADay, (end + minutesADay - 1) % minutesADay}
	return nil
}

// Days is a range of weekdays.
type Days struct{ cycle }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Days) UnmarshalText(text []byte) error {
	weekday := func(name string) int {
		for day := time.Sunday; day <= time.Saturday; day++ {
			if len(name) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), name) {
				return int(day)
			}
		}
		return -1
	}
	from, to := ends(text)
	d.cycle = cycle{weekday(from), weekday(to)}
	if d.first < 0 || d.last < 0 {
		return fmt.Errorf(
			"%.40q is not a day or a range of days, such as sat or mon-fri; put several in a list, as in [mon, wed]",
			text,
		)
	}
	return nil
}

// Season is a range of the year.
type Season struct{ cycle }

func dayOfSeason(month, day int) int { return month*100 + day }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Season) UnmarshalText(text []byte) error {
	date := func(text string, dayOfWholeMonth int) int {
		const wholeMonths = 2
		t, layout := parseAny(text, "Jan", "January", "Jan 2", "January 2", "2 Jan", "2 January", "01-02")
		switch {
		case layout < 0:
			return -1
		case layout < wholeMonths:
			return dayOfSeason(int(t.Month()), dayOfWholeMonth)
		}
		return dayOfSeason(int(t.Month()), t.Day())
	}
	from, to := ends(text)
	s.cycle = cycle{date(from, 1), date(to, 31)}
	if s.first < 0 || s.last < 0 {
		return fmt.Errorf("%.40q is not a part of the year, such as jun-sep, jun 15 - oct 15 or 06-15..10-15", text)
	}
	return nil
}
