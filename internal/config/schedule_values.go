package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/format/timetext"
)

// Span is a duration such as 36m, or a number of a device's periods such as
// 0.6P. It also serves as a flag.
type Span struct {
	periods  float64
	duration Duration
	set      bool
}

// Periods returns a Span of so many periods.
func Periods(n float64) Span { return Span{periods: n, set: true} }

// Lasting returns a Span that does not depend on the period.
func Lasting(d time.Duration) Span { return Span{duration: Duration(d), set: true} }

// IsZero reports whether the span was left out.
func (s Span) IsZero() bool { return !s.set }

// Seconds returns the span's length for a period in seconds.
func (s Span) Seconds(period float64) float64 {
	return s.periods*period + s.duration.Std().Seconds()
}

func (s Span) String() string {
	switch {
	case !s.set:
		return ""
	case s.periods == 0:
		return s.duration.String()
	}
	return strconv.FormatFloat(s.periods, 'f', -1, 64) + "P"
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Span) UnmarshalText(text []byte) error { return s.Set(string(text)) }

var periodsText = regexp.MustCompile(`(?i)^\s*(\d{1,6}\.?\d*|\.\d+|)\s*(p|periods?)\s*$`)

// Set implements pflag.Value.
func (s *Span) Set(text string) error {
	if parts := periodsText.FindStringSubmatch(text); parts != nil {
		n, _ := strconv.ParseFloat(cmp.Or(parts[1], "1"), 64) // the pattern admits only numbers
		*s = Periods(n)
		return nil
	}
	d, err := ParseDuration(text)
	if errors.Is(err, errMonthsOrMinutes) {
		return err
	} else if err != nil {
		return fmt.Errorf("%.40q is neither a duration, such as 36m, nor a number of periods, such as 0.6P", text)
	}
	*s = Lasting(d)
	return nil
}

// Type implements pflag.Value.
func (*Span) Type() string { return "duration|periods" }

// Since is a time, or how long ago it was. It also serves as a flag.
type Since struct {
	text string
	ago  time.Duration
	// relative is false if text is a time.
	relative bool
}

// SinceAgo returns a Since that lies d before the present.
func SinceAgo(d time.Duration) Since {
	return Since{text: Duration(d).String(), ago: d, relative: true}
}

// At returns the time. One written without a zone is in the given zone, or UTC.
func (s Since) At(now time.Time, zone *time.Location) time.Time {
	if s.relative {
		return now.Add(-s.ago)
	}
	t, err := timetext.Parser{Zone: cmp.Or(zone, time.UTC)}.Parse(s.text)
	if err != nil { // Set accepted it, so the zone skips this time of day.
		t, _ = timetext.Parser{Zone: time.UTC}.Parse(s.text)
		return t.Add(-day)
	}
	return t
}

func (s Since) String() string { return s.text }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Since) UnmarshalText(text []byte) error { return s.Set(string(text)) }

// Set implements pflag.Value.
func (s *Since) Set(text string) error {
	if ago, err := ParseDuration(text); err == nil {
		*s = SinceAgo(ago)
		return nil
	} else if errors.Is(err, errMonthsOrMinutes) {
		return err
	}
	if _, err := (timetext.Parser{Zone: time.UTC}).Parse(text); err != nil {
		return errors.New("is neither a duration, such as 7d, nor a time, such as 2026-01-31 or 2026-01-31T08:00:00Z")
	}
	*s = Since{text: text}
	return nil
}

// Type implements pflag.Value.
func (*Since) Type() string { return "time|duration" }

// Budget is a number of requests in a stretch of time, such as 1000/h or
// 50/10m. It also serves as a flag.
type Budget struct {
	Requests int
	Per      time.Duration
}

func (b Budget) String() string {
	if b.Requests == 0 {
		return ""
	}
	per := Duration(b.Per).String()
	if len(per) == 2 {
		per = strings.TrimPrefix(per, "1")
	}
	return fmt.Sprintf("%d/%s", b.Requests, per)
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Budget) UnmarshalText(text []byte) error { return b.Set(string(text)) }

// Set implements pflag.Value.
func (b *Budget) Set(text string) error {
	count, unit, _ := strings.Cut(strings.Replace(text, " per ", "/", 1), "/")
	requests, countErr := strconv.Atoi(strings.TrimSpace(count))
	per, err := ParseDuration(unit)
	if err != nil {
		per, err = ParseDuration("1" + unit)
	}
	if countErr != nil || err != nil || requests < 1 || requests > math.MaxInt32 || per <= 0 {
		return fmt.Errorf("%.40q is not a budget: write requests and a time, such as 1000/h, 50/10m or 20000/day", text)
	}
	*b = Budget{requests, per}
	return nil
}

// Type implements pflag.Value.
func (*Budget) Type() string { return "requests/time" }
