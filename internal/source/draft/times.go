package draft

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/format/timetext"
)

var (
	// stationEvent matches the names of times in a station's own life.
	stationEvent = regexp.MustCompile(`(?i)open(ed|ing|[ _]?date)|closed|establish|install|commission|built|founded`)
	clockName    = regexp.MustCompile(`(?i)time|clock|hour|heure|zeit|stunde|\bh?ora\b|\btijd\b|\btid\b|hh:?mm|时`)
	clockText    = regexp.MustCompile(`^\d\d?:\d\d`)
	hourText     = regexp.MustCompile(`^(\d\d?|\d{4})$`)
	// partNames are those of a year, a month, a day, an hour, a minute and a second.
	partNames = []*regexp.Regexp{
		regexp.MustCompile(`(?i)^\.(year|yy|yyyy|yr)$`), regexp.MustCompile(`(?i)^\.(month|mm|mo|mon)$`),
		regexp.MustCompile(`(?i)^\.(day|dd|dy)$`), regexp.MustCompile(`(?i)^\.(hour|hh|hr)$`),
		regexp.MustCompile(`(?i)^\.(minute|mm|mn|mi)$`), regexp.MustCompile(`(?i)^\.(second|ss)$`),
	}
)

// findTime returns the rows' time, which may be joined from several fields, or nil.
func findTime(fields []*field) *field {
	when := best(fields, timeScore)
	if when != nil && when.isDate() {
		when = joinClock(when, fields)
	}
	if parts := joinParts(fields); parts != nil && (when == nil || parts.distinct() > when.distinct()) {
		return parts
	}
	return when
}

func (d *drafter) setTime(when *field) {
	d.mapping.Time = when.path
	if d.mapping.RowTimeFormat == "" && when.mostly(isDayNumber) {
		d.mapping.RowTimeFormat = timetext.Spreadsheet
		d.doubt("%s is taken for a spreadsheet's day numbers. Check the dates that this gives.", when.path)
	}
	if stationEvent.MatchString(when.path) {
		d.doubt("The time is %s, which may be about a station and not a reading.", when.path)
	}
}

// mostly reports whether more than half of a field's texts are of a kind.
func (f *field) mostly(ofKind func(string) bool) bool {
	n := 0
	for _, text := range f.texts {
		if ofKind(text) {
			n++
		}
	}
	return 2*n > len(f.texts)
}

// timeScore is positive if most of a field's texts are times. A number could
// be anything, so it needs a telling name too, or to be a cell without one.
func timeScore(f *field) int {
	score := weigh(f.path, timeHints)
	isTime := func(text string) bool {
		_, err := strconv.ParseFloat(text, 64)
		return looksLikeTime(text) && (err != nil || score > 0 || strings.HasSuffix(f.path, "]"))
	}
	switch {
	case !f.mostly(isTime) && score >= 4 && f.mostly(isDayNumber):
		return 2
	case !f.mostly(isTime):
		return 0
	case stationEvent.MatchString(f.path):
		return 1
	case f.distinct() > 1:
		return 15 + score
	default:
		return 10 + score
	}
}

// looksLikeTime also allows a time that needs a setting to be read.
func looksLikeTime(text string) bool {
	_, err := timetext.Parse(text)
	if errors.Is(err, timetext.ErrAmbiguous) {
		return !errors.Is(err, timetext.ErrDayNumber) && !isShortNumber(text)
	}
	return err == nil || errors.Is(err, timetext.ErrNoZone)
}

// isDayNumber recognises a spreadsheet's number for a day of our times.
func isDayNumber(text string) bool {
	days, _ := timetext.ParseFormat(timetext.Spreadsheet) // a constant
	day, err := timetext.Parser{Format: days, Zone: time.UTC}.Parse(text)
	return err == nil && day.Year() >= 1980 && day.Year() < 2070
}

func isShortNumber(text string) bool {
	n, err := strconv.ParseFloat(text, 64)
	return err == nil && (n < 1e9 || n >= 1e10)
}

// isDate reports whether a time of day could follow the field's times.
func (f *field) isDate() bool {
	return f.mostly(func(text string) bool { return !strings.Contains(text, ":") && looksLikeTime(text+" 01:02") })
}

// datesStations reports whether a time is about a station: by its name, or as
// a bare date in a list that has each station once.
func datesStations(when *field, fields []*field) bool {
	device := best(fields, byName(deviceHints))
	eachOnce := device != nil && len(device.texts) > 1 && device.distinct() == len(device.texts)
	return stationEvent.MatchString(when.path) || eachOnce && when.isDate()
}

// joinClock adds the time of day, where that has a field apart from the date:
// one that is named so, or that tells apart the rows of a day.
func joinClock(date *field, fields []*field) *field {
	clock := best(fields, func(f *field) (score int) {
		named, isClock := clockName.MatchString(f.path), f.mostly(clockText.MatchString)
		if !isClock && (!named || !f.mostly(hourText.MatchString)) {
			return 0
		}
		joined := together(date, f)
		if !joined.mostly(looksLikeTime) {
			return 0
		}
		if joined.distinct() > date.distinct() {
			score += 2
		}
		if named && isClock {
			score++
		}
		return score
	})
	if clock == nil {
		return date
	}
	joined := together(date, clock)
	joined.path, joined.parts = date.path+` + " " + `+clock.path, []string{date.path, clock.path}
	if !date.quoted || !clock.quoted {
		joined.path = `"\(` + date.path + `) \(` + clock.path + `)"`
	}
	return joined
}

// joinParts returns the time of rows that have a field for the year, the month and so on, or nil.
func joinParts(fields []*field) *field {
	var joined field
	for i, name := range partNames {
		at := slices.IndexFunc(fields, func(f *field) bool {
			return name.MatchString(f.path) && !slices.Contains(joined.parts, f.path)
		})
		if at < 0 {
			break
		}
		part, before := fields[at], [...]string{"", "-", "-", " ", ":", ":"}[i]
		if i == 0 {
			joined.texts = make([]string, len(part.texts))
		}
		joined.path, joined.parts = joined.path+before+`\(`+part.path+")", append(joined.parts, part.path)
		for row, text := range part.texts {
			joined.texts[row] += before + text
		}
	}
	if len(joined.parts) < 3 || !joined.mostly(looksLikeTime) {
		return nil
	}
	joined.path = `"` + joined.path + `"`
	return &joined
}
