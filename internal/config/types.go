package config

import (
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Path is a file's path. The loader resolves it against the configuration file's directory.
type Path string

// JSON is any YAML value, converted to compact JSON with its keys in order.
type JSON []byte

// Secret is text that prints as stars.
type Secret string

// Reveal returns the text.
func (s Secret) Reveal() string { return string(s) }

func (s Secret) String() string { return "***" }

// GoString keeps %#v from revealing the text.
func (s Secret) GoString() string { return s.String() }

// LogValue implements slog.LogValuer.
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }

// MarshalText keeps reports from revealing the text.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Duration is a length of time such as 90s, 1h30m or 7d. It also serves as a flag.
type Duration time.Duration

const day = 24 * time.Hour

var (
	durationPart  = regexp.MustCompile(`^\s*(\d+\.?\d*|\.\d+)\s*([a-zµ]+)\s*`)
	durationUnits = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": day, "day": day, "w": 7 * day, "week": 7 * day, "y": 365 * day, "year": 365 * day,
	}
)

// ParseDuration reads a Duration. A number needs a unit, unless it is 0.
func ParseDuration(text string) (time.Duration, error) {
	if strings.TrimSpace(text) == "0" {
		return 0, nil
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
		if total += math.Round(count * float64(unit)); !known || total >= math.MaxInt64 {
			break
		}
		if rest = rest[len(part[0]):]; rest == "" {
			return time.Duration(total), nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a duration: write a number and a unit, such as 500ms, 90s, 15m, 1h30m or 7d", text)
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

// Size is a number of bytes such as 512, 20KB (20,000) or 4MiB.
type Size int64

func (s Size) String() string { return humanize.IBytes(uint64(s)) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	// The library would read 1,5MB as 15MB.
	if err != nil || bytes > math.MaxInt64 || strings.Contains(string(text), ",") {
		return fmt.Errorf("%.40q is not a size: write a number and a unit, such as 20KB, 1.5GB or 4MiB", text)
	}
	*s = Size(bytes)
	return nil
}

// Named is a mapping from names that the user chooses, in the order written.
type Named[T any] []Item[T]

// Item is one entry of a Named.
type Item[T any] struct {
	Name  string
	Value T
}

// Get returns the value with the given name.
func (n Named[T]) Get(name string) (value T, ok bool) {
	for i := range n {
		if n[i].Name == name {
			return n[i].Value, true
		}
	}
	return value, false
}

// All yields the names and values in order.
func (n Named[T]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, item := range n {
			if !yield(item.Name, item.Value) {
				return
			}
		}
	}
}

// Names returns the names in order.
func (n Named[T]) Names() []string {
	names := make([]string, len(n))
	for i := range n {
		names[i] = n[i].Name
	}
	return names
}

// named lets the loader fill a Named of any type.
type named interface {
	add(name string) reflect.Value
}

func (n *Named[T]) add(name string) reflect.Value {
	*n = append(*n, Item[T]{Name: name})
	return reflect.ValueOf(&(*n)[len(*n)-1].Value).Elem()
}

// OneOf reports a value that is not among the allowed ones.
func OneOf[T ~string](value T, allowed ...T) error {
	names := make([]string, len(allowed))
	for i, candidate := range allowed {
		if candidate == value {
			return nil
		}
		names[i] = string(candidate)
	}
	return fmt.Errorf("%.40q is not one of %s", string(value), strings.Join(names, ", "))
}

// ErrRequired is the error of a key that must be given.
var ErrRequired = errors.New("is required")
