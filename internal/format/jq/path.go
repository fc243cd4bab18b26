package jq

import (
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A path is the part of jq that needs no parsed input: .name, .[3] and .[],
// each with an optional "?".
type path []step

type step struct {
	takes    selector
	name     string
	index    int
	optional bool
}

type selector int

const (
	byName selector = iota
	byIndex
	every
)

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Field returns the jq path to the member called name: .level or ."Water level".
func Field(name string) string {
	if identifier.MatchString(name) {
		return "." + name
	}
	return "." + string(Quote(name))
}

func (p path) String() string {
	var text strings.Builder
	for _, s := range p {
		switch s.takes {
		case byName:
			text.WriteString(Field(s.name))
		case byIndex:
			text.WriteString("[" + strconv.Itoa(s.index) + "]")
		case every:
			text.WriteString("[]")
		}
	}
	return "." + strings.TrimPrefix(text.String(), ".")
}

// branches reports whether the path can select other than exactly one value.
func (p path) branches() bool {
	for i := range p {
		if p[i].takes == every || p[i].optional {
			return true
		}
	}
	return false
}

// only follows a path that does not branch.
func (p path) only(value []byte) ([]byte, error) {
	for i := range p {
		child := p[i].child(value)
		if child == nil {
			return nil, p.mismatch(i, value)
		}
		value = child
	}
	return value, nil
}

func (p path) each(value []byte, yield func([]byte) error) error { return p.from(0, value, yield) }

func (p path) from(i int, value []byte, yield func([]byte) error) error {
	if i == len(p) {
		return yield(value)
	}
	switch kind := KindOf(value); {
	case p[i].takes != every:
		if child := p[i].child(value); child != nil {
			return p.from(i+1, child, yield)
		}
	case kind == Array:
		return p.fromEach(i+1, Elements(value), yield)
	case kind == Object:
		return p.fromEach(i+1, slices.Values(valuesByName(value)), yield)
	}
	if p[i].optional {
		return nil
	}
	return p.mismatch(i, value)
}

func (p path) fromEach(i int, values iter.Seq[[]byte], yield func([]byte) error) error {
	for value := range values {
		if err := p.from(i, value, yield); err != nil {
			return err
		}
	}
	return nil
}

// child returns what the step selects: null if that is absent, and nil if the
// value is of a kind that the step cannot enter.
func (s *step) child(value []byte) []byte {
	switch kind := KindOf(value); {
	case kind == Object && s.takes == byName:
		if member := Member(value, s.name); member != nil {
			return member
		}
	case kind == Array && s.takes == byIndex:
		n := 0
		for element := range Elements(value) {
			if n == s.index {
				return element
			}
			n++
		}
	case kind == String && s.takes == byIndex: // gojq takes a character
		if characters := []rune(string(unquote(value))); s.index < len(characters) {
			return Quote(string(characters[s.index]))
		}
	case kind != Null:
		return nil
	}
	return null
}

// valuesByName lists an object's values in the order in which gojq visits them.
func valuesByName(object []byte) [][]byte {
	members := map[string][]byte{}
	for name, value := range Members(object) {
		members[string(name)] = value
	}
	values := make([][]byte, 0, len(members))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		values = append(values, members[name])
	}
	return values
}

func (p path) mismatch(i int, value []byte) error {
	subject, needed := "the input", Array
	if i > 0 {
		subject = p[:i].String()
	}
	if p[i].takes == byName {
		needed = Object
	}
	return fmt.Errorf("%s is %s, where %s needs %s", subject, KindOf(value), p[:i+1], needed)
}

// FirstField returns the name of the input's member that the expression reads
// first, or "".
func (e *Expr) FirstField() string {
	if len(e.lead) == 0 {
		return ""
	}
	return e.lead[0].name
}

// Absent follows the path that the expression starts with, and returns the
// first name on it that the input lacks, with the object that lacks it. jq
// itself cannot tell an absent member from a null one.
func (e *Expr) Absent(input []byte) (name string, object []byte) {
	for i, s := range e.lead {
		if s.takes != byName {
			continue
		}
		// A mismatch on the way only means that there is nothing further to look at.
		_ = e.lead[:i].each(input, func(value []byte) error {
			if object == nil && KindOf(value) == Object && Member(value, s.name) == nil {
				name, object = s.name, value
			}
			return nil
		})
	}
	return name, object
}
