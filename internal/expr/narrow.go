package expr

import (
	"slices"

	"github.com/itchyny/gojq"
)

// worthNarrowing is the size from which skipping members beats parsing them.
const worthNarrowing = 512

// fieldsRead returns the members of its input that a query reads, if it reaches
// the input by their names alone. A test such as .code != 0 then need not parse
// the thousands of rows beside the code.
func fieldsRead(q *gojq.Query) (names []string, known bool) {
	var walk func(q *gojq.Query) bool
	walkTerm := func(t *gojq.Term) bool {
		if p, whole := termPath(t); whole && len(p) > 0 && p[0].takes == byName {
			names = append(names, p[0].name)
			return true
		} else if len(t.SuffixList) > 0 {
			return false
		}
		switch t.Type {
		case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
			return true
		case gojq.TermTypeString:
			return t.Str.Queries == nil
		case gojq.TermTypeQuery:
			return walk(t.Query)
		case gojq.TermTypeIf:
			return t.If.Elif == nil && t.If.Else != nil && walk(t.If.Cond) && walk(t.If.Then) && walk(t.If.Else)
		default:
			return false
		}
	}
	walk = func(q *gojq.Query) bool {
		switch {
		case q.Meta != nil || len(q.Imports)+len(q.FuncDefs)+len(q.Patterns) > 0:
			return false
		case q.Term != nil:
			return walkTerm(q.Term)
		case q.Op == gojq.OpPipe:
			return walk(q.Left)
		default:
			return slices.Contains(reading, q.Op) && walk(q.Left) && walk(q.Right)
		}
	}
	known = walk(q)
	return names, known
}

// reading lists the operators that only combine their two sides' results.
var reading = []gojq.Operator{
	gojq.OpEq, gojq.OpNe, gojq.OpLt, gojq.OpLe, gojq.OpGt, gojq.OpGe, gojq.OpAnd, gojq.OpOr, gojq.OpAlt, gojq.OpAdd, gojq.OpComma,
}

// narrow drops the members of a large object that the expression does not read.
func (e *Expr) narrow(input Value) Value {
	if !e.narrows || input.parsed || len(input.raw) < worthNarrowing || KindOf(input.raw) != Object {
		return input
	}
	kept := []byte("{")
	for _, name := range e.fields {
		if value := Member(input.raw, name); value != nil {
			if len(kept) > 1 {
				kept = append(kept, ',')
			}
			kept = append(append(AppendQuote(kept, name), ':'), value...)
		}
	}
	return Value{raw: append(kept, '}')}
}
