package jq

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// splitPath divides a query into the plain path that it pipes from and the
// rest, which is nil when the path is all there is.
func splitPath(q *gojq.Query) (path, *gojq.Query) {
	if defines(q) {
		return nil, q
	}
	if q.Term != nil {
		if p, whole := termPath(q.Term); whole {
			return p, nil
		}
	} else if q.Op == gojq.OpPipe {
		if left, rest := splitPath(q.Left); rest == nil {
			right, rest := splitPath(q.Right)
			return append(left, right...), rest
		}
	}
	return nil, q
}

// leadingPath returns the first path that a query takes into its input,
// whatever it then does with the result.
func leadingPath(q *gojq.Query) path {
	if p, _ := splitPath(q); len(p) > 0 {
		return p
	}
	switch t := q.Term; {
	case t == nil && q.Left != nil:
		return leadingPath(q.Left)
	case t == nil:
		return nil
	case t.Type == gojq.TermTypeQuery:
		return leadingPath(t.Query)
	case t.Type == gojq.TermTypeTry:
		return leadingPath(t.Try.Body)
	case t.Type == gojq.TermTypeArray && t.Array.Query != nil:
		return leadingPath(t.Array.Query)
	default:
		p, _ := termPath(t)
		return p
	}
}

// termPath returns the plain steps that a term starts with, and whether they
// are the whole of it.
func termPath(t *gojq.Term) (p path, whole bool) {
	suffixes := t.SuffixList
	if t.Type == gojq.TermTypeIndex {
		suffixes = append([]*gojq.Suffix{{Index: t.Index}}, suffixes...)
	} else if t.Type != gojq.TermTypeIdentity {
		return nil, false
	}
	for _, suffix := range suffixes {
		switch {
		case suffix.Iter:
			p = append(p, step{takes: every})
		case suffix.Optional && len(p) > 0 && !p[len(p)-1].optional:
			p[len(p)-1].optional = true
		case suffix.Index != nil:
			s, plain := indexStep(suffix.Index)
			if !plain {
				return p, false
			}
			p = append(p, s)
		default:
			return p, false
		}
	}
	return p, true
}

func indexStep(index *gojq.Index) (s step, plain bool) {
	text := index.Str
	switch {
	case index.Name != "":
		return step{name: index.Name}, true
	case index.IsSlice:
		return step{}, false
	case text == nil:
		t := index.Start.Term
		if t == nil || len(t.SuffixList) > 0 {
			return step{}, false
		}
		if t.Type != gojq.TermTypeString {
			n, err := strconv.Atoi(t.Number)
			return step{takes: byIndex, index: n}, err == nil
		}
		text = t.Str
	}
	return step{name: text.Str}, text.Queries == nil
}

// defines reports whether a query brings in functions or variables.
func defines(q *gojq.Query) bool {
	return q.Meta != nil || len(q.Imports)+len(q.FuncDefs)+len(q.Patterns) > 0
}

// bareTerm returns the term of a kind that is all of a query, or nil.
func bareTerm(q *gojq.Query, kind gojq.TermType) *gojq.Term {
	if t := q.Term; t != nil && t.Type == kind && t.SuffixList == nil && !defines(q) {
		return t
	}
	return nil
}

// callOf returns the arguments of a query that only calls the named function.
func callOf(q *gojq.Query, name string) (arguments []*gojq.Query, ok bool) {
	if t := bareTerm(q, gojq.TermTypeFunc); t != nil && t.Func.Name == name {
		return t.Func.Args, true
	}
	return nil, false
}

// listOf reads each of the queries that commas part.
func listOf[T any](q *gojq.Query, read func(*gojq.Query) (T, bool)) (items []T, ok bool) {
	if q.Op != gojq.OpComma || defines(q) {
		item, ok := read(q)
		return []T{item}, ok
	}
	left, leftOK := listOf(q.Left, read)
	right, rightOK := listOf(q.Right, read)
	return append(left, right...), leftOK && rightOK
}

// keyOf returns the name of an object's member, unless that is computed.
func keyOf(m *gojq.ObjectKeyVal) (name string, fixed bool) {
	key := cmp.Or(m.KeyString, &gojq.String{Str: m.Key})
	return key.Str, m.KeyQuery == nil && key.Queries == nil && !strings.HasPrefix(m.Key, "$")
}
