package transfer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/syncline/syncline/internal/format/csv"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/numtext"
)

// An exported sheet has these columns of its own. Every other one is a path
// into the data, such as values.level.
const (
	idColumn        = "id"
	updatedAtColumn = "updatedAt"
	deletedColumn   = "deleted"
	dataColumn      = "data"
)

var ownColumns = []string{idColumn, updatedAtColumn, deletedColumn, dataColumn}

// field is a member of the records' data, or the data itself. It has a column
// where some record has a value there, and fields where some has an object.
type field struct {
	name   string
	key    key
	column int // among the data's columns, or -1
	fields []*field
	byName map[string]*field
}

func newField(name string) *field { return &field{name: name, key: keyOf(name), column: -1} }

func (f *field) child(name string) *field {
	child := f.byName[name]
	if child == nil {
		if f.byName == nil {
			f.byName = map[string]*field{}
		}
		child = newField(name)
		f.fields, f.byName[name] = append(f.fields, child), child
	}
	return child
}

// find returns the child of that name, or nil. Records mostly have their
// members in one order, so the place where it is likely saves a look-up.
func (f *field) find(name []byte, likely int) *field {
	if likely < len(f.fields) && f.fields[likely].name == string(name) {
		return f.fields[likely]
	}
	return f.byName[string(name)]
}

func hasMembers(value []byte) bool {
	return jq.KindOf(value) == jq.Object && len(value) > len("{}")
}

// learn gives a column to each value in object that has none, and returns how
// many it added.
func (f *field) learn(object []byte) (added int) {
	place := 0
	for name, value := range jq.Members(object) {
		child := f.find(name, place)
		place++
		if child == nil {
			child = f.child(string(name))
		}
		if hasMembers(value) {
			added += child.learn(value)
		} else if child.column < 0 {
			child.column = 0
			added++
		}
	}
	return added
}

// number puts the columns in order and appends their titles.
func (f *field) number(titles []string, path string) []string {
	for _, child := range f.fields {
		title := path + titlePart(child.name, path == "")
		if child.column >= 0 {
			child.column, titles = len(titles), append(titles, title)
		}
		titles = child.number(titles, title+".")
	}
	return titles
}

// titlePart quotes a name that could not be read back, or taken for a formula
// or for one of the sheet's own columns.
func titlePart(name string, first bool) string {
	isOwn := func(own string) bool { return csv.SameName(own, name) }
	if name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, ".\"\r\n") ||
		first && (needsGuard(name+".") || slices.ContainsFunc(ownColumns, isOwn)) {
		return string(jq.Quote(name))
	}
	return name
}

var titleParts = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[^.]+`)

// add gives the column to the field that its title names.
func (f *field) add(title string, column int) {
	for _, part := range titleParts.FindAllString(title, -1) {
		if name, err := jsontext.AppendUnquote(nil, part); err == nil {
			part = string(name)
		}
		f = f.child(part)
	}
	f.column = column
}

// spread fills in the cells of an object's values, and reports whether each had a column.
func (f *field) spread(object []byte, cells []string) (whole bool) {
	whole, place := true, 0
	for name, value := range jq.Members(object) {
		child := f.find(name, place)
		place++
		switch {
		case child != nil && hasMembers(value):
			whole = child.spread(value, cells) && whole
		case child != nil && child.column >= 0:
			cells[child.column] = cellOf(value)
		default:
			whole = false
		}
	}
	return whole
}

// gather appends the object that cells spell. Where the row came with its
// original, an untouched cell keeps its exact value, and text stays text.
func (f *field) gather(dst []byte, cells []string, original []byte, decimal numtext.Decimal) ([]byte, error) {
	dst = append(dst, '{')
	for _, child := range f.fields {
		before, was := len(dst), jq.Member(original, child.name)
		cell := ""
		if child.column >= 0 {
			cell = cells[child.column]
		}
		if child.fields != nil {
			named := child.key.appendTo(dst)
			nested, err := child.gather(named, cells, was, decimal)
			switch empty := len(nested) == len(named)+len("{}"); {
			case err != nil:
				return nil, err
			case !empty && cell != "":
				return nil, fmt.Errorf("%q has both a value and members", child.name)
			case !empty:
				dst = nested
				continue
			}
			dst = nested[:before]
		}
		text, guarded := strings.CutPrefix(cell, guard)
		switch {
		case was != nil && child.column >= 0 && cellOf(was) == cell:
			dst = append(child.key.appendTo(dst), was...)
		case cell == "":
		case guarded || jq.KindOf(was) == jq.String:
			dst = jq.AppendQuote(child.key.appendTo(dst), text)
		default:
			var err error
			if dst, err = appendTyped(child.key.appendTo(dst), cell, decimal); err != nil {
				return nil, err
			}
		}
	}
	return append(dst, '}'), nil
}
