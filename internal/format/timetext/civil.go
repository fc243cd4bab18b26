package timetext

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // gateways and containers often have no zone files
)

// civil is a time as it was written, before it is placed in a zone.
type civil struct {
	year, month, day           int
	hour, minute, second, nano int
	hasClock                   bool
	hasOffset                  bool
	offset                     int    // seconds east of UTC
	abbreviation               string // such as CST, which means nothing without a zone
}

func (c *civil) set(t time.Time) {
	year, month, day := t.Date()
	c.year, c.month, c.day = year, int(month), day
	c.hour, c.minute, c.second = t.Clock()
	c.nano, c.hasClock = t.Nanosecond(), true
}

// wall returns the date and clock as if they were UTC. It allows 24:00, the end
// of a day, and a leap second.
func (c *civil) wall() (time.Time, bool) {
	endOfDay := c.hour == 24 && c.minute == 0 && c.second == 0 && c.nano == 0
	if c.year < 1 || c.month < 1 || c.month > 12 || c.day < 1 || c.hour > 23 && !endOfDay || c.minute > 59 ||
		c.second > 60 {
		return time.Time{}, false
	}
	if c.day > 28 && c.day > time.Date(c.year, time.Month(c.month+1), 0, 0, 0, 0, 0, time.UTC).Day() {
		return time.Time{}, false
	}
	return time.Date(c.year, time.Month(c.month), c.day, c.hour, c.minute, c.second, c.nano, time.UTC), true
}

// The range of instants that RFC 3339 can write, in epoch seconds.
const firstSecond, lastSecond int64 = -62135596800, 253402300799

func (c *civil) instants(zone *time.Location) (earlier, later time.Time, err error) {
	wall, ok := c.wall()
	switch {
	case !ok:
		err = errNoDate
	case c.hasOffset, zone == nil && !c.hasClock:
		earlier = wall.Add(-time.Duration(c.offset) * time.Second)
		later = earlier
	case zone == nil:
		err = ErrNoZone
	default:
		earlier, later, err = c.place(wall, zone)
	}
	if err == nil && (earlier.Unix() < firstSecond || later.Unix() > lastSecond) {
		err = errNoDate
	}
	return earlier, later, err
}

// place finds the instants at which the zone's clocks showed wall, trying the
// offsets in force a day before and a day after it.
func (c *civil) place(wall time.Time, zone *time.Location) (earlier, later time.Time, err error) {
	var found [2]time.Time
	n := 0
	for _, probe := range [...]time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(probe).In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		name, actual := t.In(zone).Zone()
		// Where a change skips midnight, the date starts with the change.
		startOfDate := !c.hasClock && actual > offset
		if (actual == offset || startOfDate) && (c.abbreviation == "" || strings.EqualFold(name, c.abbreviation)) {
			found[n] = t
			n++
		}
	}
	switch {
	case n > 0 && c.hasClock:
		return found[0], found[n-1], nil
	case n > 0:
		return found[0], found[0], nil
	case c.abbreviation != "":
		return earlier, later, fmt.Errorf("names a zone that %s did not use at that time: correct timezone", zone)
	default:
		return earlier, later, fmt.Errorf(
			"does not exist in %s, whose clocks skipped it: for a clock that ignores daylight saving, set timezone to an offset such as +01:00",
			zone,
		)
	}
}

// LoadZone returns the zone with an IANA name such as Asia/Shanghai, or with a
// fixed offset such as +08:00 or UTC+8. For "" it returns nil: no zone.
func LoadZone(name string) (*time.Location, error) {
	if name == "" {
		return nil, nil //nolint:nilnil // a Parser takes nil for no zone
	}
	var c civil
	if s := (scanner{text: name}); s.offset(&c) && s.done() {
		if c.offset == 0 {
			return time.UTC, nil
		}
		return time.FixedZone(name, c.offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf(
			"unknown time zone %q: use a name such as Asia/Shanghai or Europe/London, or an offset such as +08:00",
			name,
		)
	}
	return zone, nil
}
