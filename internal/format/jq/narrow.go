package jq

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// fieldsRead returns the members of its input that a query reads, if it reaches
// the input by their names alone, or else nil. Only those need be parsed: the
// code of .code != 0, and not the thousands of rows beside it.
func fieldsRead(q *gojq.Query) []string {
	var r reads
	if condition := selectOf(q); condition != nil {
		q = condition // What select lets through is the input itself.
	}
	if !r.query(q) {
		return nil
	}
	slices.Sort(r.names)
	return append([]string{}, slices.Compact(r.names)...)
}

// selectOf returns f if the query is select(f), or else nil.
func selectOf(q *gojq.Query) *gojq.Query {
	if arguments, _ := callOf(q, "select"); len(arguments) == 1 {
		return arguments[0]
	}
	return nil
}

// reads gathers the names of the members that a query reads. Its methods report whether it reads nothing else.
type reads struct{ names []string }

// combining lists the operators that only combine their two sides' results.
var combining = []gojq.Operator{
	gojq.OpEq, gojq.OpNe, gojq.OpLt, gojq.OpLe, gojq.OpGt, gojq.OpGe, gojq.OpAnd, gojq.OpOr, gojq.OpAlt,
	gojq.OpAdd, gojq.OpSub, gojq.OpMul, gojq.OpDiv, gojq.OpMod, gojq.OpComma,
}

func (r *reads) query(q *gojq.Query) bool {
	switch {
	case q == nil:
		return true
	case defines(q):
		return false
	case q.Term != nil:
		return r.term(q.Term)
	case q.Op != gojq.OpPipe:
		return slices.Contains(combining, q.Op) && r.query(q.Left) && r.query(q.Right)
	case selectOf(q.Left) != nil:
		return r.query(selectOf(q.Left)) && r.query(q.Right)
	default:
		return r.query(q.Left)
	}
}

func (r *reads) term(t *gojq.Term) bool {
	if p, whole := termPath(t); whole && len(p) > 0 && p[0].takes == byName {
		r.names = append(r.names, p[0].name)
		return true
	} else if len(t.SuffixList) > 0 {
		return false
	}
	switch t.Type {
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
		return true
	case gojq.TermTypeFunc:
		return strings.HasPrefix(t.Func.Name, "$")
	case gojq.TermTypeUnary:
		return r.term(t.Unary.Term)
	case gojq.TermTypeString:
		return all(t.Str.Queries, r.query)
	case gojq.TermTypeQuery:
		return r.query(t.Query)
	case gojq.TermTypeArray:
		return r.query(t.Array.Query)
	case gojq.TermTypeObject:
		return all(t.Object.KeyVals, r.member)
	case gojq.TermTypeIf:
		return t.If.Elif == nil && t.If.Else != nil && r.query(t.If.Cond) && r.query(t.If.Then) && r.query(t.If.Else)
	default:
		return false
	}
}

func (r *reads) member(m *gojq.ObjectKeyVal) bool {
	name, fixed := keyOf(m)
	if m.Val == nil {
		r.names = append(r.names, name)
	}
	return fixed && r.query(m.Val)
}

func all[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// treeFor returns the input as the expression needs it parsed.
func (e *Expr) treeFor(input *Value) (any, error) {
	switch kind := KindOf(input.raw); {
	case input.parsed:
	case e.fields != nil && kind == Object:
		object, size := make(map[string]any, len(e.fields)), 0
		for _, name := range e.fields {
			member := Member(input.raw, name)
			size += len(member)
			if e.exceedsLimit(size) {
				return nil, ErrTooLarge
			}
			object[name] = treeOf(member)
		}
		return object, nil
	case e.fields != nil && kind == Array && !e.selects && len(input.raw) > longArray:
		return []any{}, nil
	case e.exceedsLimit(len(input.raw)):
		return nil, ErrTooLarge
	default:
		input.tree, input.parsed = treeOf(input.raw), true
	}
	return input.tree, nil
}

// longArray is the size past which an array is not parsed only for jq to show its start in an error.
const longArray = 64 << 10
