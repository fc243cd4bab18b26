package timetext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

// Format is one way of writing times. The zero Format writes RFC 3339 in whole
// seconds, and reads every unambiguous form.
type Format struct {
	layout  string        // a layout of package time
	unit    time.Duration // of a count from 1970
	pattern string        // strftime
	days    bool          // a spreadsheet's count

	hasClock, hasOffset, hasZoneName bool // what the pattern holds
}

var namedFormats = map[string]Format{
	"":           {},
	"rfc3339":    {},
	"rfc3339_ms": {layout: "2006-01-02T15:04:05.000Z07:00"},
	"datetime":   {layout: time.DateTime},
	"date":       {layout: time.DateOnly},
	"unix":       {unit: time.Second},
	"unix_ms":    {unit: time.Millisecond},
	"unix_us":    {unit: time.Microsecond},
	"unix_ns":    {unit: time.Nanosecond},
	Spreadsheet:  {days: true},
}

var directive = regexp.MustCompile(`%[-_0^#:]*\d*(.?)`)

// ParseFormat returns the format called rfc3339, rfc3339_ms, datetime, date,
// unix, unix_ms, unix_us, unix_ns or spreadsheet, or the one that a strftime
// pattern gives.
func ParseFormat(text string) (Format, error) {
	if f, ok := namedFormats[strings.ToLower(text)]; ok {
		return f, nil
	}
	var letters string
	for _, m := range directive.FindAllStringSubmatch(text, -1) {
		if m[1] == "" || !strings.Contains("YyCGgmBbhAawuVUWedjHkIlPpMSsfZzc+vrFDxTXRtn%", m[1]) {
			return Format{}, fmt.Errorf("time format %q: %s is not a strftime directive", text, m[0])
		}
		letters += m[1]
	}
	if letters == "" {
		return Format{}, fmt.Errorf("unknown time format %q: use rfc3339, rfc3339_ms, datetime, date, "+
			"unix, unix_ms, unix_us, unix_ns, spreadsheet, or a strftime pattern such as %%Y-%%m-%%d %%H:%%M:%%S", text)
	}
	return Format{
		pattern:     text,
		hasClock:    strings.ContainsAny(letters, "HkIlMSTXRrc+s"),
		hasOffset:   strings.ContainsAny(letters, "zs"),
		hasZoneName: strings.ContainsAny(letters, "Z+"),
	}, nil
}

// Format writes t as the clocks of zone show it; a nil zone is UTC. What the
// format cannot hold is cut off, so the text is never later than t.
func (f Format) Format(t time.Time, zone *time.Location) string {
	t = t.UTC()
	if zone != nil {
		t = t.In(zone)
	}
	switch {
	case f.unit != 0:
		return strconv.FormatInt(t.Unix()*int64(time.Second/f.unit)+int64(t.Nanosecond())/int64(f.unit), 10)
	case f.days:
		return formatDays(t)
	case f.pattern != "":
		return timefmt.Format(t, f.pattern)
	case f.layout != "":
		return t.Format(f.layout)
	default:
		return t.Format(time.RFC3339)
	}
}

// IsNumber reports whether the format writes a count, of days or from 1970.
func (f Format) IsNumber() bool { return f.unit != 0 || f.days }

// Step returns the smallest difference between two times that the format
// shows, up to a day.
func (f Format) Step() time.Duration {
	base := time.Date(2001, time.February, 3, 0, 0, 0, 0, time.UTC)
	for _, step := range []time.Duration{time.Nanosecond, time.Microsecond, time.Millisecond, time.Second, time.Minute, time.Hour} {
		if f.Format(base, nil) != f.Format(base.Add(step), nil) {
			return step
		}
	}
	return 24 * time.Hour
}

// CheckReadable returns an error if text in this format does not name a date.
func (f Format) CheckReadable() error {
	sample := time.Date(2001, time.February, 13, 0, 0, 0, 0, time.UTC)
	if got, err := (Parser{Format: f, Zone: time.UTC}).Parse(f.Format(sample, nil)); err != nil || !got.Equal(sample) {
		return fmt.Errorf(
			"time format %q cannot be read: it needs a year, a month and a day, and directives without flags",
			f.pattern,
		)
	}
	return nil
}

// readPattern also reads 24:00, the end of a day, which timefmt refuses.
func (f Format) readPattern(text string, c *civil) error {
	err := f.readStrictly(text, c)
	if err == nil {
		return nil
	}
	for i := range min(len(text), maxText) {
		if !strings.HasPrefix(text[i:], "24") {
			continue
		}
		var before civil
		if f.readStrictly(text[:i]+"23"+text[i+2:], &before) == nil && before.hour == 23 {
			*c = before
			c.hour = 24
			return nil
		}
	}
	return err
}

func (f Format) readStrictly(text string, c *civil) error {
	t, err := timefmt.ParseInLocation(text, f.pattern, time.UTC)
	if err != nil {
		return fmt.Errorf("does not match the time format %q", f.pattern)
	}
	// timefmt carries 31 February over into March, and then the time is
	// written with other digits than the text has.
	if t.Day() <= 3 && significantDigits(text) != significantDigits(timefmt.Format(t, f.pattern)) {
		return errNoDate
	}
	c.set(t)
	name, offset := t.Zone()
	c.hasClock, c.hasOffset, c.offset = f.hasClock, f.hasOffset, offset
	if f.hasZoneName && !f.hasOffset {
		if s := (scanner{text: name}); !s.offset(c) {
			c.abbreviation = name
		}
	}
	return nil
}

// significantDigits leaves out zeros, which padding adds.
func significantDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '1' || r > '9' {
			return -1
		}
		return r
	}, text)
}
