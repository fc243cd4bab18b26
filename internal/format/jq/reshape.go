package jq

import (
	"slices"

	"github.com/itchyny/gojq"
)

// A reshape drops or picks members of an object, the usual work on every row of
// a response, in the object's own bytes, which keeps the order of keys. It returns nil to leave a case to jq.
type reshape func(object []byte) []byte

func (r reshape) apply(input *Value) []byte {
	if r == nil || KindOf(input.JSON()) != Object {
		return nil
	}
	return r(input.JSON())
}

// reshapeOf recognises del(.a, .b), {a, b: .c.d} and the usual uses of number, or returns nil.
func reshapeOf(q *gojq.Query) reshape {
	if t := bareTerm(q, gojq.TermTypeObject); t != nil {
		return picking(t.Object.KeyVals)
	}
	if arguments, _ := callOf(q, "del"); len(arguments) == 1 {
		if names, ok := listOf(arguments[0], fieldName); ok {
			return dropping(names)
		}
	}
	return updating(q)
}

// fieldName returns the name in a query such as .a.
func fieldName(q *gojq.Query) (name string, ok bool) {
	if p, rest := splitPath(q); rest == nil && len(p) == 1 && p[0].takes == byName {
		return p[0].name, true
	}
	return "", false
}

func dropping(names []string) reshape {
	return func(object []byte) []byte {
		kept := append(make([]byte, 0, len(object)), '{')
		for name, value, end := nextMember(object, 0); value != nil; name, value, end = nextMember(object, end) {
			if !slices.ContainsFunc(names, func(dropped string) bool { return dropped == string(name) }) {
				kept = AppendMember(kept, name, value)
			}
		}
		return append(kept, '}')
	}
}

// A pick is one member of {a, b: .c, d: .e | number}.
type pick struct {
	name       []byte
	path       path
	conversion *conversion // optional
}

func picking(members []*gojq.ObjectKeyVal) reshape {
	var picks []pick
	// sorted is set unless all values are plain paths, which keep their order.
	sorted := false
	for _, m := range members {
		name, fixed := keyOf(m)
		p, known := pick{name: []byte(name), path: path{{name: name}}}, true
		if m.Val != nil {
			p.path, p.conversion, known = convertedPath(m.Val)
			_, rest := splitPath(m.Val)
			sorted = sorted || rest != nil
		}
		repeated := slices.ContainsFunc(picks, func(other pick) bool { return string(other.name) == name })
		if !fixed || !known || p.path.branches() || repeated {
			return nil
		}
		picks = append(picks, p)
	}
	return func(object []byte) []byte {
		picked := make([]rawMember, 0, 16)
		for _, p := range picks {
			value, err := p.path.only(object)
			if err == nil && p.conversion != nil {
				value = p.conversion.apply(value)
			}
			if value == nil {
				return nil
			}
			picked = append(picked, rawMember{p.name, value})
		}
		likelySize := 32*len(picks) + 2
		if sorted {
			return sortedObject(picked, likelySize)
		}
		built := append(make([]byte, 0, likelySize), '{')
		for _, m := range picked {
			built = AppendMember(built, m.name, m.value)
		}
		return append(built, '}')
	}
}

// AppendMember appends a member to an object whose closing brace is yet to come.
func AppendMember[Text ~string | ~[]byte](object []byte, name Text, value []byte) []byte {
	if object[len(object)-1] != '{' {
		object = append(object, ',')
	}
	return append(append(AppendQuote(object, name), ':'), value...)
}
