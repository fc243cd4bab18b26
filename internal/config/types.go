package config

import (
	"fmt"
	"log/slog"
	"math"
	"strings"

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
