// Package timetext reads times as platforms and people write them, and writes
// them as a platform wants them. It never guesses: text that could mean two
// instants is refused with the setting that would decide.
package timetext

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

var (
	// ErrNoZone reports a time of day without a zone, read by a Parser without one.
	ErrNoZone = errors.New(
		"has no time zone: set timezone to the zone that it is written in, such as UTC, Asia/Shanghai or +08:00",
	)
	// ErrAmbiguous reports text that only an explicit Format can decide.
	ErrAmbiguous = errors.New("is ambiguous")

	errUnknown = errors.New("is not a time in a known form: write it like 2026-01-02T15:04:05Z, or set the time format")
	errNoDate  = errors.New("is not a date and time of the calendar")
)

// maxText is more than any time needs, in bytes.
const maxText = 64

// Parser reads times. The zero Parser reads every unambiguous form that
// carries its own zone, and dates as midnight UTC.
type Parser struct {
	// Format, when set, is the only form that is read.
	Format Format
	// Zone places dates and times of day that do not name their own.
	Zone *time.Location
}

// Parse reads text with the zero Parser.
func Parse(text string) (time.Time, error) { return Parser{}.Parse(text) }

// MayBeTime reports whether text is a time, or could be with a zone or a format.
// That includes every number without a sign.
func MayBeTime(text string) bool {
	_, err := Parse(text)
	return err == nil || errors.Is(err, ErrNoZone) || errors.Is(err, ErrAmbiguous)
}

// Parse returns the instant that text names, in UTC and in the years 1 to
// 9999. In the hour that repeats when daylight saving ends, that is the earlier
// of the two; a time in the hour that is skipped is an error.
func (p Parser) Parse(text string) (time.Time, error) {
	earlier, _, err := p.ParseBoth(text)
	return earlier, err
}

// ParseBoth is Parse with both meanings of a time in a repeated hour. For any
// other time they are equal.
func (p Parser) ParseBoth(text string) (earlier, later time.Time, err error) {
	if p.Format == (Format{}) && isUsualRFC3339(text) {
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			return t, t, nil
		}
	}
	// With only a copy escaping, a caller's conversion from bytes can stay on its stack.
	kept := strings.Clone(text)
	var c civil
	err = p.read(strings.TrimSpace(kept), &c)
	if err == nil {
		earlier, later, err = c.instants(p.Zone)
	}
	if err != nil {
		return time.Time{}, time.Time{}, fmt.Errorf("%.64q %w", kept, err)
	}
	return earlier, later, nil
}

// isUsualRFC3339 picks the commonest form, which package time reads faster.
func isUsualRFC3339(text string) bool {
	return len(text) >= len("2026-01-02T15:04:05Z") && text[0] != '0' && text[10] == 'T' && text[len(text)-1] == 'Z'
}

func (p Parser) read(text string, c *civil) error {
	switch {
	case p.Format.unit != 0:
		return readEpoch(text, p.Format.unit, c)
	case p.Format.pattern != "":
		return p.Format.readPattern(text, c)
	case p.Format.days:
		return readDays(text, c)
	case len(text) > maxText:
		return errUnknown
	}
	s := scanner{text: text}
	if s.yearFirstDate(c) {
		return s.clockAndZone(c)
	}
	if whole, _, ok := splitDecimal(text); ok {
		return readNumber(text, whole, c)
	}
	err := readWritten(text, c)
	if errors.Is(err, errUnknown) {
		if whole, _, _ := splitDays(text); len(whole) == 5 {
			return ErrDayNumber
		}
	}
	return err
}
