package fetch

import (
	"cmp"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/format/template"
	"github.com/syncline/syncline/internal/format/timetext"
)

const day = 24 * time.Hour

// A scale is the times that one end of a request can name: every second, say,
// or every local midnight.
type scale struct {
	// format is the finest in which that end is written.
	format timetext.Format
	zone   *time.Location
	// step is the time between two marks, or a day for weeks and months too.
	step time.Duration
}

// scaleOf returns the scale of {from} or {to}. That of an absent one has no step.
func (b *blueprint) scaleOf(name string) (finest scale) {
	for field := range b.Fields() {
		if field.Name != name {
			continue
		}
		format, zone := b.formatOf(field)
		one := scale{format, cmp.Or(zone, time.UTC), max(format.Step(), time.Millisecond)}
		if finest.step == 0 || one.unit() < finest.unit() {
			finest = one
		}
	}
	return finest
}

// coarsest returns the coarser scale of the two ends.
func (b *blueprint) coarsest() scale {
	coarsest := scale{step: time.Millisecond}
	for _, one := range []scale{b.scaleOf(template.From), b.scaleOf(template.To)} {
		if one.unit() > coarsest.unit() {
			coarsest = one
		}
	}
	return coarsest
}

// formatOf returns how a time is written. The zone is nil for UTC.
func (b *blueprint) formatOf(field *template.Field) (timetext.Format, *time.Location) {
	format := *cmp.Or(field.Format, &b.TimeFormat)
	if strings.HasSuffix(format.Format(time.Time{}, nil), "Z") {
		return format, nil // The format can say UTC, or claims to.
	}
	return format, b.zone
}

// isCoarse reports whether an end that is cut off to the scale would lose readings.
func (s scale) isCoarse() bool { return s.step > time.Second }

// unit returns the longest time between two marks, daylight saving aside.
func (s scale) unit() time.Duration {
	if s.step < day {
		return s.step
	}
	january := time.Date(2004, time.January, 15, 0, 0, 0, 0, s.zone)
	return s.next(january).Sub(s.floor(january))
}

// floor returns the last mark that is not after t.
func (s scale) floor(t time.Time) time.Time {
	if s.step < day {
		_, seconds := t.In(cmp.Or(s.zone, time.UTC)).Zone()
		offset := time.Duration(seconds) * time.Second
		return t.Add(offset).Truncate(s.step).Add(-offset)
	}
	return s.midnight(t, s.daysAlike(t, -1))
}

// next returns the first mark after t.
func (s scale) next(t time.Time) time.Time {
	if s.step < day {
		return s.floor(t).Add(s.step)
	}
	return s.midnight(t, s.daysAlike(t, 1)+1)
}

// ceil returns the first mark that is not before t.
func (s scale) ceil(t time.Time) time.Time { return s.next(t.Add(-time.Nanosecond)) }

// midnight returns the start of the day that is some days after t's.
func (s scale) midnight(t time.Time, days int) time.Time {
	year, month, date := t.In(s.zone).Date()
	start := time.Date(year, month, date+days, 0, 0, 0, 0, s.zone)
	if start.Hour() > 12 { // Daylight saving has skipped this midnight.
		_, start = start.ZoneBounds()
	}
	return start
}

// daysAlike returns how many days from t, in a direction, are written as t is.
func (s scale) daysAlike(t time.Time, direction int) (days int) {
	const year = 366
	text := s.format.Format(t, s.zone)
	for days*direction < year && s.format.Format(s.midnight(t, days+direction), s.zone) == text {
		days += direction
	}
	return days
}
