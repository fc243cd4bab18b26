package decode

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/syncline/syncline/internal/expr"
)

const maxXMLNesting = 100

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

type element struct {
	name       string
	attributes []xml.Attr
	children   []*element
	text       []byte
}

func fromXML(text []byte, lists xmlLists) ([]byte, error) {
	tokens := xml.NewDecoder(bytes.NewReader(text))
	tokens.CharsetReader = func(_ string, converted io.Reader) (io.Reader, error) { return converted, nil }
	tokens.Entity = xml.HTMLEntity
	open := []*element{{}}
	for {
		token, err := tokens.Token()
		current := open[len(open)-1]
		switch {
		case errors.Is(err, io.EOF) && len(current.children) > 0:
			current.text = nil
			return lists.appendElement(make([]byte, 0, len(text)), current), nil
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("the response is not XML; it starts %s", Excerpt(text))
		case err != nil:
			return nil, fmt.Errorf("the response is not XML: %w", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if len(open) > maxXMLNesting {
				return nil, fmt.Errorf("the response's XML nests deeper than the limit of %d levels", maxXMLNesting)
			}
			child := &element{name: token.Name.Local, attributes: slices.DeleteFunc(token.Attr, declaresNamespace)}
			current.children, open = append(current.children, child), append(open, child)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			current.text = append(current.text, token...)
		}
	}
}

func declaresNamespace(a xml.Attr) bool { return a.Name.Space == "xmlns" || a.Name.Local == "xmlns" }

// appendElement writes an element that holds only text as a string, and any
// other as an object of its attributes, its children by name, and "#text".
func (l xmlLists) appendElement(dst []byte, e *element) []byte {
	text := string(bytes.TrimSpace(e.text))
	emptyList := ""
	if len(e.children) == 0 && text == "" && e.name != "" {
		emptyList = l.byParent[e.name]
	}
	if len(e.attributes)+len(e.children) == 0 && emptyList == "" {
		return expr.AppendQuote(dst, text)
	}
	names, groups := groupByName(e.children)
	dst = append(dst, '{')
	member := func(name string) { dst = append(expr.AppendQuote(dst, name), ':') }
	for _, a := range e.attributes {
		if groups[a.Name.Local] != nil {
			a.Name.Local = "@" + a.Name.Local
		}
		member(a.Name.Local)
		dst = append(expr.AppendQuote(dst, a.Value), ',')
	}
	for _, name := range names {
		member(name)
		dst = append(l.appendGroup(dst, groups[name]), ',')
	}
	if text != "" {
		member("#text")
		dst = append(expr.AppendQuote(dst, text), ',')
	} else if emptyList != "" {
		member(emptyList)
		dst = append(dst, "[],"...)
	}
	return append(dst[:len(dst)-1], '}')
}

func (l xmlLists) appendGroup(dst []byte, group []*element) []byte {
	if len(group) == 1 && !l.names[group[0].name] {
		return l.appendElement(dst, group[0])
	}
	dst = append(dst, '[')
	for _, e := range group {
		dst = append(l.appendElement(dst, e), ',')
	}
	return append(dst[:len(dst)-1], ']')
}

func groupByName(elements []*element) (names []string, groups map[string][]*element) {
	groups = map[string][]*element{}
	for _, e := range elements {
		if groups[e.name] == nil {
			names = append(names, e.name)
		}
		groups[e.name] = append(groups[e.name], e)
	}
	return names, groups
}
