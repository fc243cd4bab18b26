package flow

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/timetext"
)

type cronSchedule struct {
	spec *cron.SpecSchedule // takes the zone of the time that it is given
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
		return nil, config.At(fmt.Errorf(`%w; write minute, hour, day, month and weekday (0-6), such as "30 6 * * mon-fri"`, err), "cron")
	}
	if spec.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, config.At(errors.New("names a day that never comes"), "cron")
	}
	return &cronSchedule{spec, cmp.Or(zone, time.Local)}, nil
}

// next returns the first time after the given one. A schedule that names its
// hours fires once on the days when clocks change, where the library would skip
// it in spring and repeat it in autumn.
func (c *cronSchedule) next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	if c.spec.Hour&everyHour == everyHour {
		return c.spec.Next(after.In(c.zone))
	}
	for face := clockFace(after.In(c.zone)); ; {
		if face = c.spec.Next(face); face.IsZero() {
			return face
		}
		at := time.Date(face.Year(), face.Month(), face.Day(), face.Hour(), face.Minute(), face.Second(), 0, c.zone)
		if at = at.Add(max(face.Sub(clockFace(at)), 0)); at.After(after) { // a time that is skipped comes late, not early
			return at
		}
	}
}

// clockFace returns what t's clock shows, as a time in UTC.
func clockFace(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}
