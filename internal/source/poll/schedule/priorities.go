package schedule

import (
	"math"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
)

// Override sets the priority of devices in a running node, before every rule.
type Override struct {
	Devices  config.Pattern  `json:"devices"`
	Priority config.Priority `json:"priority"`
	// Until is when it ends; the zero time means never.
	Until time.Time `json:"until,omitzero"`
}

// Ended reports whether the override no longer applies.
func (o Override) Ended(now time.Time) bool {
	return !o.Until.IsZero() && seconds(o.Until) <= seconds(now)
}

// priorities decides each device's priority: the first override that matches,
// else the first rule that matches and applies at present, else its column.
type priorities struct {
	rules     []config.PriorityRule
	zone      *time.Location
	overrides []Override
	// active has a bit for each rule that applies until the given time.
	active uint64
	until  float64
}

// matching returns a bit for each rule that names the device.
func (p *priorities) matching(d Entry) (rules uint64) {
	for i := range p.rules {
		if p.rules[i].Matches(d.Name, d.Columns) {
			rules |= 1 << i
		}
	}
	return rules
}

func (p *priorities) of(d *device) config.Priority {
	for _, o := range p.overrides {
		if d.name == "" || o.Devices.Matches(d.name) {
			return o.Priority
		}
	}
	for i := range p.rules {
		if d.rules&p.active&(1<<i) != 0 {
			return p.rules[i].Priority
		}
	}
	return d.listed
}

// update finds what applies now and for how long. Rules change on the minute,
// and trying each minute gets daylight saving right for free.
func (p *priorities) update(now float64) {
	p.active, p.until = p.activeAt(now), math.Inf(1)
	if slices.ContainsFunc(p.rules, config.PriorityRule.Timed) {
		p.until = math.Floor(now/60)*60 + 60
		for p.until < now+day && p.activeAt(p.until) == p.active {
			p.until += 60
		}
	}
	p.overrides = slices.DeleteFunc(p.overrides, func(o Override) bool { return o.Ended(instant(now)) })
	for _, o := range p.overrides {
		if !o.Until.IsZero() {
			p.until = min(p.until, seconds(o.Until))
		}
	}
}

func (p *priorities) activeAt(now float64) (rules uint64) {
	for i := range p.rules {
		if p.rules[i].Applies(instant(now), p.zone) {
			rules |= 1 << i
		}
	}
	return rules
}

// reprioritize plans anew for the devices whose priority has changed.
func (s *Scheduler) reprioritize(now float64) {
	s.priorities.update(now)
	for _, d := range s.devices {
		if s.priorities.of(d) != d.priority {
			s.plan(d, now)
		}
	}
}
