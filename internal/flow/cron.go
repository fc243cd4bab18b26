package flow

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/timetext"
)

// cronSchedule gives the library only times at a fixed offset. In a zone whose
// clocks change it skips some times, repeats others, and can loop for ever.
type cronSchedule struct {
	spec *cron.SpecSchedule
	zone *time.Location
}

// parseCron returns nil for a trigger without cron.
func parseCron(trigger config.Trigger) (*cronSchedule, error) {
	if trigger.Cron == "" {
		return nil, nil
	}
	zone, err := timetext.LoadZone(trigger.Timezone)
	if err != nil {
		return nil, config.At(err, "timezone")
	}
	if strings.Contains(trigger.Cron, "TZ=") || strings.Contains(trigger.Cron, "@every") {
		return nil, config.At(errors.New("give a zone as timezone, and an interval as every"), "cron")
	}
	const fields = cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor
	parsed, err := cron.NewParser(fields).Parse(strings.TrimSpace(trigger.Cron))
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, config.At(
			fmt.Errorf(`%w; write minute, hour, day, month and weekday (0-6), such as "30 6 * * mon-fri"`, err), "cron",
		)
	}
	if min(spec.Second, spec.Minute, spec.Hour, spec.Dom, spec.Month, spec.Dow) == 0 {
		return nil, config.At(errors.New("has a field with only commas"), "cron")
	}
	if spec.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, config.At(errors.New("names a day that never comes"), "cron")
	}
	return &cronSchedule{spec, cmp.Or(zone, time.Local)}, nil
}

// next returns the first time after the given one. A schedule that names its
// hours fires once on the days when clocks change; any other keeps its pace.
func (c *cronSchedule) next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	if c.spec.Hour&everyHour == everyHour {
		return c.nextShowing(after)
	}
	for face := clockFace(after.In(c.zone)); ; {
		face = c.spec.Next(face)
		if face.IsZero() {
			return face
		}
		if at := c.firstShowing(face); at.After(after) {
			return at
		}
	}
}

// nextShowing returns when the clocks next show a time of the schedule.
func (c *cronSchedule) nextShowing(after time.Time) time.Time {
	for period := after.In(c.zone); ; {
		at := c.spec.Next(after.In(time.FixedZone(period.Zone())))
		_, end := period.ZoneBounds()
		if !end.IsZero() && !end.After(period) { // package time ends a leap year a day early
			end = end.Add(24 * time.Hour)
		}
		if at.IsZero() || end.IsZero() || at.Before(end) {
			return at
		}
		period, after = end, end.Add(-time.Second)
	}
}

// firstShowing returns when the clocks first show face, or jump over it.
func (c *cronSchedule) firstShowing(face time.Time) time.Time {
	at := time.Date(face.Year(), face.Month(), face.Day(), face.Hour(), face.Minute(), face.Second(), 0, c.zone)
	start, end := at.ZoneBounds()
	before := start.Add(-time.Second)
	switch shown := clockFace(at); {
	case shown.After(face):
		return start
	case shown.Before(face):
		return end
	case !start.IsZero() && !clockFace(before).Before(face):
		return before.Add(face.Sub(clockFace(before)))
	}
	return at
}

// clockFace returns what t's clock shows, as a time in UTC.
func clockFace(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}
