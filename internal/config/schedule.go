package config

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// Policy names a way to time a device's live queries.
type Policy string

// The policies.
const (
	PolicyAdaptive Policy = "adaptive"
	PolicySlots    Policy = "slots"
	PolicyFixed    Policy = "fixed"
)

// Policies lists them all, the default first.
var Policies = []Policy{PolicyAdaptive, PolicySlots, PolicyFixed}

// MaxPriorityRules is the most rules that a source may have.
const MaxPriorityRules = 64

// shortestWait is the least that any time between two queries may be set to.
const shortestWait = Duration(10 * time.Millisecond)

var errTooShort = fmt.Errorf("must be at least %s", shortestWait)

// Schedule holds the keys of a source that say when it is asked, and for what times.
type Schedule struct {
	// When to ask: adaptive (the default) learns when each reading will appear; or slots; or fixed.
	Policy Policy `yaml:"policy"`
	// How often a device reports. adaptive needs it only until it has learned better. Default 60m.
	Period Duration `yaml:"period"`
	// For slots: the age up to which a reading counts as real-time, from 1P to 2P. Default 1P.
	T Span `yaml:"T"`
	// For slots: the age of the first query, from 0.2P to T. Default 0.6P.
	X Span `yaml:"x"`
	// For slots: the time between queries from age x to age T, from 0.1P to x. Default 0.2P.
	M Span `yaml:"m"`
	// For slots: the time between queries after age T, from 0.05P to x. Default 0.2P.
	N Span `yaml:"n"`
	// For fixed: the time between queries. Default: the period.
	Interval Duration `yaml:"interval"`
	// Where the first backfill starts: a time, or how long ago. Default 7d.
	Since Since `yaml:"since"`
	// For how long late readings are looked for. Default 7d.
	Lookback *Duration `yaml:"lookback"`
	// The longest time range that one query may ask for. Default: fitted to the rows that come.
	Window Duration `yaml:"window"`
	// How far before the newest reading a live query starts. Default 0.5P.
	Overlap Span `yaml:"overlap"`
	// The time over which the first queries are spread at a start. Default: 20ms a request.
	Spread Duration `yaml:"spread"`
	// The most time between two live queries of a device, for all or by priority. Default 2P.
	MaxLag MaxLag `yaml:"max_lag"`
	// Rules that give devices a priority, always or at certain times. The first that matches wins.
	Priorities []PriorityRule `yaml:"priorities"`
	// The most requests for readings in a stretch of time, such as 1000/h. Default: no limit.
	Budget Budget `yaml:"budget"`
}

// WithDefaults returns the settings with those left out filled in.
func (s Schedule) WithDefaults() Schedule {
	const week = 7 * day
	s.Policy = cmp.Or(s.Policy, PolicyAdaptive)
	s.Period = cmp.Or(s.Period, Duration(time.Hour))
	s.Lookback = cmp.Or(s.Lookback, new(Duration(week)))
	s.Since = cmp.Or(s.Since, SinceAgo(week))
	s.Overlap = cmp.Or(s.Overlap, Periods(0.5))
	if s.Policy == PolicySlots {
		s.T, s.X = cmp.Or(s.T, Periods(1)), cmp.Or(s.X, Periods(0.6))
		s.M, s.N = cmp.Or(s.M, Periods(0.2)), cmp.Or(s.N, Periods(0.2))
	}
	return s
}

// Reach returns how far before a device's newest reading the source may ask again by itself.
func (s Schedule) Reach() time.Duration {
	s = s.WithDefaults()
	return max(s.Lookback.Std(), time.Duration(s.Overlap.Seconds(s.Period.Std().Seconds()))*time.Second)
}

// Validate implements the loader's hook.
func (s *Schedule) Validate() error {
	full := s.WithDefaults()
	if err := OneOf(full.Policy, Policies...); err != nil {
		return At(err, "policy")
	}
	return errors.Join(
		At(checkWait(s.Period), "period"),
		At(checkWait(s.Interval), "interval"),
		At(checkWait(s.Window), "window"),
		At(s.MaxLag.check(full.Period), "max_lag"),
		full.checkSlots(),
		refuse(s.Interval != 0 && full.Policy != PolicyFixed, "needs policy: fixed", "interval"),
		refuse(
			len(s.Priorities) > MaxPriorityRules,
			fmt.Sprintf(
				"has more than the limit of %d rules; a priority column in the device list has no limit",
				MaxPriorityRules,
			),
			"priorities",
		),
	)
}

// CheckZone reports the rules that speak of times, though neither they nor
// their source, whose zone is given, name a time zone.
func (s *Schedule) CheckZone(zone *time.Location) error {
	var errs []error
	for i, rule := range s.Priorities {
		if rule.Timed() && rule.Timezone.Location == nil && zone == nil {
			errs = append(
				errs,
				At(
					errors.New("needs a timezone, here or on the source, for its hours, days or season"), "priorities",
					strconv.Itoa(i),
				),
			)
		}
	}
	return errors.Join(errs...)
}

func checkWait(d Duration) error {
	if d != 0 && d < shortestWait {
		return errTooShort
	}
	return nil
}

func (s *Schedule) checkSlots() error {
	const rounding = 1e-9
	period := s.Period.Std().Seconds()
	var errs []error
	for _, key := range []struct {
		name, limitName string
		value, limit    Span
		least           float64
	}{
		{"T", "2P", s.T, Periods(2), 1},
		{"x", "T", s.X, s.T, 0.2},
		{"m", "x", s.M, s.X, 0.1},
		{"n", "x", s.N, s.X, 0.05},
	} {
		value, limit := key.value.Seconds(period)/period, key.limit.Seconds(period)/period
		switch {
		case s.Policy != PolicySlots:
			errs = append(errs, refuse(!key.value.IsZero(), "needs policy: slots", key.name))
		case value < key.least-rounding || value > limit+rounding:
			errs = append(errs, At(fmt.Errorf(
				"is %s and must be from %s to %s, which with a period of %s is %s to %s", key.value, Periods(key.least),
				key.limitName, s.Period, inSeconds(key.least*period), inSeconds(limit*period),
			), key.name))
		}
	}
	return errors.Join(errs...)
}

func inSeconds(seconds float64) Duration {
	return Duration(time.Duration(seconds * float64(time.Second)).Round(time.Millisecond))
}

// MaxLag is the most time between two live queries of a device.
type MaxLag struct {
	// For every priority that is not named.
	Default Span `yaml:"default,shorthand"`
	// For devices of low priority.
	Low Span `yaml:"low"`
	// For devices of normal priority.
	Normal Span `yaml:"normal"`
	// For devices of high priority.
	High Span `yaml:"high"`
	// For devices of critical priority.
	Critical Span `yaml:"critical"`
}

// For returns the limit for a priority, which is zero if none is set.
func (m MaxLag) For(priority Priority) Span {
	return cmp.Or([...]Span{m.Low, m.Normal, m.High, m.Critical}[priority.Rank()], m.Default)
}

func (m MaxLag) check(period Duration) error {
	for _, priority := range Priorities {
		if limit := m.For(
			priority,
		); !limit.IsZero() &&
			inSeconds(limit.Seconds(period.Std().Seconds())) < shortestWait {
			return errTooShort
		}
	}
	return nil
}
