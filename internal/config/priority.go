package config

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"
)

// Priority says how much a device's freshness is worth. Empty means normal.
type Priority string

// The priorities.
const (
	PriorityLow      Priority = "low"
	PriorityNormal   Priority = "normal"
	PriorityHigh     Priority = "high"
	PriorityCritical Priority = "critical"
)

// Priorities lists them from the lowest.
var Priorities = [...]Priority{PriorityLow, PriorityNormal, PriorityHigh, PriorityCritical}

// Rank is the priority's index in Priorities.
func (p Priority) Rank() int {
	return slices.Index(Priorities[:], cmp.Or(p, PriorityNormal))
}

// Urgency is 1 for normal and doubles with each rank.
func (p Priority) Urgency() float64 {
	return math.Ldexp(1, p.Rank()-PriorityNormal.Rank())
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Priority) UnmarshalText(text []byte) error {
	*p = Priority(strings.ToLower(strings.TrimSpace(string(text))))
	return OneOf(*p, Priorities[:]...)
}

// ListedPriority returns what the priority column of a device list says.
func ListedPriority(columns map[string]string) (Priority, error) {
	priority := PriorityNormal
	if text := column(columns, "priority"); text != "" {
		if err := priority.UnmarshalText([]byte(text)); err != nil {
			return PriorityNormal, fmt.Errorf("priority: %w", err)
		}
	}
	return priority, nil
}

func column(columns map[string]string, name string) string {
	value, ok := columns[name]
	for key, other := range columns {
		if !ok && strings.EqualFold(key, name) {
			value, ok = other, true
		}
	}
	return strings.TrimSpace(value)
}

// Pattern matches names: * stands for any text and ? for one character.
type Pattern string

// Only * and ? are special, and they match a slash too.
var (
	patternEscapes = strings.NewReplacer("/", "\x00", "[", `\[`, `\`, `\\`)
	nameEscapes    = strings.NewReplacer("/", "\x00")
)

// IsName reports whether the pattern matches only itself.
func (p Pattern) IsName() bool { return !strings.ContainsAny(string(p), "*?") }

// Matches reports whether the whole name matches.
func (p Pattern) Matches(name string) bool {
	if p.IsName() {
		return string(p) == name
	}
	matches, _ := path.Match(patternEscapes.Replace(string(p)), nameEscapes.Replace(name)) // escaped, so well formed
	return matches
}

// PriorityRule gives a priority to some devices at some times. All that it
// names must match.
type PriorityRule struct {
	// The priority: low, normal, high or critical.
	Priority Priority `yaml:"priority"`
	// Names of devices, in which * stands for any text and ? for one character. Default: all.
	Devices []Pattern `yaml:"devices"`
	// Columns of the device list, and the values or patterns that each must match, in any letter case.
	Where Named[[]Pattern] `yaml:"where"`
	// Times of day, such as 08:00-18:00 or 22:00-06:00.
	Hours []Hours `yaml:"hours"`
	// Days of the week, such as mon-fri or sat.
	Days []Days `yaml:"days"`
	// Parts of the year, such as jun-sep or jun 15 - oct 15.
	Season []Season `yaml:"season"`
	// The time zone of hours, days and season. Default: the source's.
	Timezone Zone `yaml:"timezone"`
}

// Validate implements the loader's hook.
func (r *PriorityRule) Validate() error {
	return refuse(r.Priority == "", "is required: low, normal, high or critical", "priority")
}

// Matches reports whether the rule names a device.
func (r PriorityRule) Matches(name string, columns map[string]string) bool {
	for key, patterns := range r.Where.All() {
		value := strings.ToLower(column(columns, key))
		if !anyOrNone(patterns, func(p Pattern) bool { return Pattern(strings.ToLower(string(p))).Matches(value) }) {
			return false
		}
	}
	return anyOrNone(r.Devices, func(p Pattern) bool { return p.Matches(name) })
}

// Timed reports whether the rule applies only at some times.
func (r PriorityRule) Timed() bool {
	return len(r.Hours)+len(r.Days)+len(r.Season) > 0
}

// Applies reports whether the rule is in force at t, given the source's zone.
func (r PriorityRule) Applies(t time.Time, zone *time.Location) bool {
	t = t.In(cmp.Or(r.Timezone.Location, zone, time.UTC))
	return anyOrNone(r.Hours, func(h Hours) bool { return h.contains(t.Hour()*60 + t.Minute()) }) &&
		anyOrNone(r.Days, func(d Days) bool { return d.contains(int(t.Weekday())) }) &&
		anyOrNone(r.Season, func(s Season) bool { return s.contains(dayOfSeason(int(t.Month()), t.Day())) })
}

func anyOrNone[T any](items []T, matches func(T) bool) bool {
	return len(items) == 0 || slices.ContainsFunc(items, matches)
}
