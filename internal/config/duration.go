package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time such as 90s, 1h30m or 7d. It also serves as a flag.
type Duration time.Duration

const day = 24 * time.Hour

var (
	durationPart = regexp.MustCompile(`^\s*(\d+\.?\d*|\.\d+)\s*([a-zµ]+)\s*`)
	// monthsOrMinutes finds the unit M, which other programs take for months.
	monthsOrMinutes = regexp.MustCompile(`[\d.]\s*M([^A-Za-z]|$)`)
	durationUnits   = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": day, "day": day, "w": 7 * day, "week": 7 * day, "y": 365 * day, "year": 365 * day,
	}
)

var errMonthsOrMinutes = errors.New("could be minutes or months: write m for minutes, or days such as 30d")

// ParseDuration reads a Duration. A number needs a unit, unless it is 0.
func ParseDuration(text string) (time.Duration, error) {
	if strings.TrimSpace(text) == "0" {
		return 0, nil
	}
	if monthsOrMinutes.MatchString(text) {
		return 0, fmt.Errorf("%.40q %w", text, errMonthsOrMinutes)
	}
	var total float64
	for rest := strings.ToLower(text); ; {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			break
		}
		unit, known := durationUnits[part[2]]
		if !known && len(part[2]) > 2 {
			unit, known = durationUnits[strings.TrimSuffix(part[2], "s")]
		}
		count, _ := strconv.ParseFloat(part[1], 64) // the pattern admits only numbers
		total += math.Round(count * float64(unit))
		if !known || total >= math.MaxInt64 {
			break
		}
		rest = rest[len(part[0]):]
		if rest == "" {
			return time.Duration(total), nil
		}
	}
	return 0, fmt.Errorf(
		"%.40q is not a duration: write a number and a unit, such as 500ms, 90s, 15m, 1h30m or 7d", text,
	)
}

// Std returns the duration as the time package's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string {
	if d > 0 && d.Std()%day == 0 {
		return fmt.Sprintf("%dd", d.Std()/day)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.Std().String())
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error { return d.Set(string(text)) }

// Set implements pflag.Value.
func (d *Duration) Set(text string) error {
	parsed, err := ParseDuration(text)
	*d = Duration(parsed)
	return err
}

// Type implements pflag.Value.
func (*Duration) Type() string { return "duration" }
