package jq

import (
	"slices"

	"github.com/itchyny/gojq"
)

// A reshape drops or picks members of an object, the usual work on every row of
// a response, in the object's own bytes. It returns nil to leave a case to jq.
type reshape func(object []byte) []byte

func (r reshape) apply(input *Value) []byte {
	if r == nil || KindOf(input.JSON()) != Object {
		return nil
	}
	return r(input.JSON())
}

// reshapeOf recognises del(.a, .b), {a, b: .c.d} and the usual uses of number, or returns nil.
func reshapeOf(q *gojq.Query) reshape {
	t := q.Term
	switch {
	case t == nil:
		return updating(q)
	case len(q.FuncDefs)+len(t.SuffixList) > 0:
		return nil
	case t.Type == gojq.TermTypeObject:
		return picking(t.Object.KeyVals)
	case t.Type == gojq.TermTypeFunc && t.Func.Name == "del" && len(t.Func.Args) == 1:
		if names, ok := fieldList(t.Func.Args[0]); ok {
			return dropping(names)
		}
	}
	return nil
}

// fieldList returns the names in a query such as .a, .b.
func fieldList(q *gojq.Query) (names []string, ok bool) {
	if q.Op == gojq.OpComma && len(q.FuncDefs) == 0 {
		left, leftOK := fieldList(q.Left)
		right, rightOK := fieldList(q.Right)
		return append(left, right...), leftOK && rightOK
	}
	if p, rest := splitPath(q); rest == nil && len(p) == 1 && p[0].takes == byName {
		return []string{p[0].name}, true
	}
	return nil, false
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

func picking(members []*gojq.ObjectKeyVal) reshape {
	var names []string
	var paths []path
	var conversions []*conversion
	// sorted is set where jq has to build the object, which then has its keys sorted.
	sorted := false
	for _, m := range members {
		name, fixed := keyOf(m)
		p := path{{name: name}}
		var c *conversion
		known := true
		if m.Val != nil {
			_, rest := splitPath(m.Val)
			sorted = sorted || rest != nil
			p, c, known = convertedPath(m.Val)
		}
		if !fixed || !known || p.branches() || slices.Contains(names, name) {
			return nil
		}
		names, paths, conversions = append(names, name), append(paths, p), append(conversions, c)
	}
	if sorted {
		return converting(names, paths, conversions)
	}
	return func(object []byte) []byte {
		picked := append(make([]byte, 0, 32*len(names)+2), '{')
		for i, p := range paths {
			value, err := p.only(object)
			if err != nil {
				return nil
			}
			picked = AppendMember(picked, names[i], value)
		}
		return append(picked, '}')
	}
}

// AppendMember appends a member to an object whose closing brace is yet to come.
func AppendMember[Text ~string | ~[]byte](object []byte, name Text, value []byte) []byte {
	if object[len(object)-1] != '{' {
		object = append(object, ',')
	}
	return append(append(AppendQuote(object, name), ':'), value...)
}
