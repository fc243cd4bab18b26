package decode

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/syncline/syncline/internal/format/jq"
)

const (
	maxXMLNesting = 100
	maxKeptBuffer = 64 << 10
	// largeGroup is the size at which a group is taken to hold the document's rows.
	largeGroup = 1 << 20
)

// xmlLists says which elements are lists, since XML itself cannot tell a list
// of one from a single value, or a list of none from no list.
type xmlLists struct {
	names    map[string]bool
	byParent map[string]string
}

var jqSteps = regexp.MustCompile(`(?:\.(\w+)|\.?\[?"([^"]+)"\]?)\??(\[\d*\])?\??`)

// listsIn takes every name that an expression follows with [] or [0] for a list.
func listsIn(expressions ...string) xmlLists {
	lists := xmlLists{names: map[string]bool{}, byParent: map[string]string{}}
	for _, source := range expressions {
		parent := ""
		for _, m := range jqSteps.FindAllStringSubmatch(source, -1) {
			name := m[1] + m[2]
			if m[3] != "" {
				lists.names[name], lists.byParent[parent] = true, name
			}
			parent = name
		}
	}
	return lists
}

// An element is one that is still open. Its children are already JSON, so a
// document never stands in memory as a tree.
type element struct {
	prefix, name string
	attributes   []xml.Attr
	text         []byte
	groups       []group
	groupOf      map[string]int
}

// A group is the children that share a name, each with a comma after it.
type group struct {
	name  string
	count int
	json  []byte
}

// reopen keeps the buffers of the element that last stood at this depth.
func (e *element) reopen(start xml.StartElement) {
	for _, g := range e.groups {
		delete(e.groupOf, g.name)
	}
	e.prefix, e.name, e.attributes = start.Name.Space, start.Name.Local, slices.DeleteFunc(
		start.Attr, declaresNamespace,
	)
	e.text, e.groups = e.text[:0], e.groups[:0]
}

func (e *element) group(name string) *group {
	at, known := e.groupOf[name]
	if !known {
		at = len(e.groups)
		if e.groupOf == nil {
			e.groupOf = map[string]int{}
		}
		e.groupOf[name], e.groups = at, slices.Grow(e.groups, 1)[:at+1]
		e.groups[at] = group{name: name, json: e.groups[at].json[:0]}
	}
	return &e.groups[at]
}

func fromXML(text []byte, lists xmlLists) ([]byte, error) {
	tokens := xml.NewDecoder(bytes.NewReader(text))
	tokens.CharsetReader = func(_ string, converted io.Reader) (io.Reader, error) { return converted, nil }
	tokens.Entity = xml.HTMLEntity
	var open [1 + maxXMLNesting]element
	reserved := false
	for depth := 0; ; {
		token, err := tokens.RawToken() // Token would also resolve the prefixes, which are dropped
		current := &open[depth]
		switch {
		case errors.Is(err, io.EOF) && depth > 0:
			return nil, fmt.Errorf("the response's XML is cut short after %d bytes", len(text))
		case errors.Is(err, io.EOF) && len(current.groups) > 0:
			current.text = nil
			return lists.appendElement(nil, current), nil
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("the response is not XML; it starts %s", Excerpt(text))
		case err != nil:
			return nil, fmt.Errorf("the response is not XML: %w", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth++
			if depth > maxXMLNesting {
				return nil, fmt.Errorf("the response's XML nests deeper than the limit of %d levels", maxXMLNesting)
			}
			open[depth].reopen(token)
		case xml.EndElement:
			if depth == 0 || token.Name != (xml.Name{Space: current.prefix, Local: current.name}) {
				line, _ := tokens.InputPos()
				return nil, fmt.Errorf(
					"the response is not XML: unexpected </%.80s> on line %d", token.Name.Local, line,
				)
			}
			depth--
			siblings := open[depth].group(current.name)
			siblings.json = append(lists.appendElement(siblings.json, current), ',')
			siblings.count++
			// Growing step by step would leave several copies of the rows behind.
			if !reserved && len(siblings.json) > largeGroup {
				read := float64(tokens.InputOffset())
				rest := (float64(len(text)) - read) * float64(len(siblings.json)) / read
				siblings.json, reserved = slices.Grow(siblings.json, int(rest+rest/8)), true
			}
		case xml.CharData:
			current.text = append(current.text, token...)
		}
	}
}

// join appends a group's JSON to dst. It takes over the memory of a group that
// is too large to be kept, if that saves a copy.
func join(dst, group []byte) []byte {
	if len(group) > maxKeptBuffer && cap(dst) < len(dst)+len(group) {
		return slices.Insert(group, 0, dst...)
	}
	return append(dst, group...)
}

func declaresNamespace(a xml.Attr) bool { return a.Name.Space == "xmlns" || a.Name.Local == "xmlns" }

// appendElement writes an element that holds only text as a string, and any
// other as an object of its attributes, its children by name, and "#text".
func (l xmlLists) appendElement(dst []byte, e *element) []byte {
	text := bytes.TrimSpace(e.text)
	emptyList := ""
	if len(e.groups) == 0 && len(text) == 0 && e.name != "" {
		emptyList = l.byParent[e.name]
	}
	if len(e.attributes)+len(e.groups) == 0 && emptyList == "" {
		return jq.AppendQuote(dst, text)
	}
	dst = append(dst, '{')
	member := func(name string) { dst = append(jq.AppendQuote(dst, name), ':') }
	for _, a := range e.attributes {
		if _, clashes := e.groupOf[a.Name.Local]; clashes {
			a.Name.Local = "@" + a.Name.Local
		}
		member(a.Name.Local)
		dst = append(jq.AppendQuote(dst, a.Value), ',')
	}
	for i, g := range e.groups {
		member(g.name)
		if g.count == 1 && !l.names[g.name] {
			dst = join(dst, g.json)
		} else {
			dst = append(join(append(dst, '['), g.json[:len(g.json)-1]), "],"...)
		}
		// Otherwise a document would stay in memory once for each level above its rows.
		if len(g.json) > maxKeptBuffer {
			e.groups[i].json = nil
		}
	}
	if len(text) > 0 {
		member("#text")
		dst = append(jq.AppendQuote(dst, text), ',')
	} else if emptyList != "" {
		member(emptyList)
		dst = append(dst, "[],"...)
	}
	return append(dst[:len(dst)-1], '}')
}
