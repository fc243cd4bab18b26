// Package template fills the placeholders in a source's request. Each value is
// escaped for the place that it stands in, so text from a device list or a
// platform never changes the shape of a request.
package template

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/format/timetext"
)

// The names of placeholders.
const (
	Device  = "device"  // also {device.COLUMN}
	Devices = "devices" // also {devices:SEPARATOR}
	From    = "from"    // the three times also as {from:FORMAT}
	To      = "to"
	Now     = "now"
	Limit   = "limit"
	Page    = "page"
	Offset  = "offset"
	Cursor  = "cursor"
)

var (
	names       = []string{Device, Devices, From, To, Now, Limit, Page, Offset, Cursor}
	placeholder = regexp.MustCompile(`\{(?:(\w+)|(device)\.([^{}"]+)|(from|to|now|devices):([^{}"]+))\}`)
)

// A Field is one placeholder.
type Field struct {
	Name string
	// Column names a column of the device list.
	Column string
	// Format is a time's own format, if it has one.
	Format *timetext.Format

	separator string
	before    string // the literal text since the previous field
	escape    escaper
}

// A Template is a parsed text. It is safe for concurrent use.
type Template struct {
	Fields []Field
	tail   string
}

// Parse reads a text of the given kind.
func Parse(text string, kind Kind) (*Template, error) {
	t, end := &Template{}, 0
	var literal strings.Builder
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		field, err := parseField(text[at[0]:at[1]])
		if err != nil {
			return nil, err
		}
		field.before, end = text[end:at[0]], at[1]
		literal.WriteString(field.before)
		field.escape, err = kind.escaperAfter(literal.String())
		if err != nil {
			return nil, err
		}
		t.Fields = append(t.Fields, field)
	}
	t.tail = text[end:]
	return t, nil
}

// Blank returns text with a digit in place of each placeholder, to check the rest of it.
func Blank(text string) string { return placeholder.ReplaceAllString(text, "0") }

func parseField(text string) (Field, error) {
	m := placeholder.FindStringSubmatch(text)
	field := Field{Name: m[1] + m[2] + m[4], Column: m[3], separator: ","}
	switch option := m[5]; {
	case !slices.Contains(names, field.Name):
		return field, fmt.Errorf("unknown placeholder %s: use {%s}, or {device.COLUMN} for a column of the device list",
			text, strings.Join(names, "}, {"))
	case option == "":
	case field.Name == Devices:
		field.separator = option
	default:
		format, err := timetext.ParseFormat(option)
		field.Format = &format
		return field, err
	}
	return field, nil
}

// A Value is what a field stands for: one text, or a list of them for {devices}.
type Value struct {
	Texts []string
	// Quoted keeps a text that looks like a number from becoming one in JSON.
	Quoted bool
}

// Render fills in every field.
func (t *Template) Render(value func(*Field) (Value, error)) (string, error) {
	var out []byte
	for i := range t.Fields {
		field := &t.Fields[i]
		v, err := value(field)
		if err != nil {
			return "", err
		}
		out = field.escape(append(out, field.before...), field, v)
	}
	return string(append(out, t.tail...)), nil
}
