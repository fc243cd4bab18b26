package jq

import "errors"

// ErrTooLarge reports an input of which jq would have to parse more than its limit.
var ErrTooLarge = errors.New("jq would have to parse too much at once")

// WithLimit returns an expression that parses at most limit bytes of JSON at
// once. What its leading path passes over does not count. It keeps nil as it is.
func (e *Expr) WithLimit(limit int) *Expr {
	if e == nil {
		return nil
	}
	with := *e
	with.limit = limit
	return &with
}

func (e *Expr) exceedsLimit(size int) bool { return e.limit > 0 && size > e.limit }

// TakesElements reports whether the expression starts with .[], so that it can
// be given a long array a few elements at a time.
func (e *Expr) TakesElements() bool { return len(e.path) > 0 && e.path[0].takes == every }

// IgnoresElements reports whether the expression does with any array what it
// does with an empty one, since it reaches its input only by names.
func (e *Expr) IgnoresElements() bool {
	if len(e.path) > 0 {
		return e.path[0].takes == byName
	}
	return e.fields != nil && !e.selects
}
