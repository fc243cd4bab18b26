package jq

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// IsPath reports whether the expression is a plain path, which neither drops
// nor makes values.
func (e *Expr) IsPath() bool { return e.rest == nil }

// Outer returns the path to the elements of the lists that the expression goes
// through first, or nil if it starts otherwise.
func (e *Expr) Outer() *Expr {
	for i, s := range slices.Backward(e.lead) {
		if s.takes == every {
			return &Expr{source: e.lead[:i+1].String(), path: e.lead[:i+1]}
		}
	}
	return nil
}

// Unfiltered returns the expression with every select letting all through, or
// nil if it has none. It skips what then fails, since a select often guards
// against just that.
func (e *Expr) Unfiltered() *Expr {
	if !strings.Contains(e.source, "select") {
		return nil
	}
	query, err := gojq.Parse(e.source)
	if err != nil {
		return nil
	}
	start, rest := splitPath(query)
	if rest == nil {
		return nil
	}
	if selectOf(rest) != nil { // Counting without jq saves over a third of BenchmarkDecode/select.
		return &Expr{source: start.String(), path: start}
	}
	unfiltered, err := Compile("def select(f): .; try ("+rest.String()+")", e.names...)
	if err != nil {
		return nil
	}
	unfiltered.path = start
	return unfiltered
}
