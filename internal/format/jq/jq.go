// Package jq runs users' jq expressions over raw JSON.
//
// Numbers that an expression does not compute with keep their digits. An
// expression sees its input and its variables, and neither the environment nor
// any file. A leading plain path, such as .data[] or .period["from"], is
// followed in the input's own bytes, so what it selects comes out byte for
// byte. The same goes for del(.a, .b) and {a, b: .c}, which keep the order of
// keys. Any other object that jq builds or changes has its keys sorted.
package jq

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// ErrSeveral reports more than one result where a single one is needed.
var ErrSeveral = errors.New("gives several values where one is needed")

// Expr is a compiled expression. It is safe for concurrent use.
//
// Inputs and variables must be valid JSON. Results may share memory with the
// input, and stay valid for as long as it does.
type Expr struct {
	source string
	path   path       // followed first
	rest   *gojq.Code // run on each value that path selects; nil for a plain path
	// reshape, if not nil, does the work of rest on an object without parsing it.
	reshape reshape
	// fields, if not nil, are the only members of an object that rest reads.
	fields []string
	// selects is set if rest is one select, which gives its input itself.
	selects bool
	limit   int      // of what is parsed at once, or zero for none
	uses    []bool   // which variables source names
	names   []string // of the variables, as Compile was given them
	lead    path     // where the expression first reaches into its input
}

// Compile compiles source. The variables are named without their "$", and
// every call gives their values in the same order, as JSON.
func Compile(source string, variables ...string) (*Expr, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, syntaxError(source, err)
	}
	e := &Expr{source: source, names: variables, lead: leadingPath(query)}
	e.path, query = splitPath(query)
	if query == nil {
		return e, nil
	}
	names := make([]string, len(variables))
	for i, name := range variables {
		names[i] = "$" + name
		e.uses = append(e.uses, strings.Contains(source, names[i]))
	}
	e.reshape = reshapeOf(query)
	e.fields, e.selects = fieldsRead(query), selectOf(query) != nil
	e.rest, err = gojq.Compile(withNumber(query), gojq.WithVariables(names), numberFunction)
	if err != nil {
		if identifier.MatchString(source) {
			return nil, fmt.Errorf("invalid jq: a field is written with a dot before it: .%s", source)
		}
		return nil, fmt.Errorf("invalid jq: %w", err)
	}
	return e, nil
}

// MustCompile is Compile for expressions that are part of the program.
func MustCompile(source string, variables ...string) *Expr {
	e, err := Compile(source, variables...)
	if err != nil {
		panic(err)
	}
	return e
}

func syntaxError(source string, err error) error {
	if parse, ok := errors.AsType[*gojq.ParseError](err); ok {
		at := min(max(parse.Offset-len(parse.Token), 0), len(source))
		return fmt.Errorf(
			`invalid jq at character %d: %w (a name with spaces, signs or letters beyond ASCII is written ."like this")`,
			len([]rune(source[:at]))+1,
			err,
		)
	}
	return fmt.Errorf("invalid jq: %w", err)
}

// String returns the expression as it was written.
func (e *Expr) String() string { return e.source }

// Uses reports whether the expression names a variable, given without its "$".
func (e *Expr) Uses(variable string) bool {
	i := slices.Index(e.names, variable)
	return 0 <= i && i < len(e.uses) && e.uses[i]
}

// Each calls yield with every result, and stops at the first error of either.
func (e *Expr) Each(ctx context.Context, input []byte, yield func(result []byte) error, variables ...[]byte) error {
	return e.Run(ctx, Raw(input), func(v Value) error { return yield(v.JSON()) }, variables...)
}

// One returns the only result, or null when there is none.
func (e *Expr) One(ctx context.Context, input []byte, variables ...[]byte) ([]byte, error) {
	in := Raw(input)
	return e.OneOf(ctx, &in, variables...)
}

// Text returns the only result as text, by the rules of [Text].
func (e *Expr) Text(ctx context.Context, input []byte, variables ...[]byte) (string, error) {
	result, err := e.One(ctx, input, variables...)
	if err != nil {
		return "", err
	}
	return Text(result)
}

// Test reports whether any result is other than false and null.
func (e *Expr) Test(ctx context.Context, input []byte, variables ...[]byte) (bool, error) {
	truthy := false
	err := e.Each(ctx, input, func(result []byte) error {
		truthy = truthy || KindOf(result) != Null && string(result) != "false"
		return nil
	}, variables...)
	return truthy && err == nil, err
}

// OneOf is One for an input that several expressions read: the first to need
// it parsed leaves it so for the others.
func (e *Expr) OneOf(ctx context.Context, input *Value, variables ...[]byte) ([]byte, error) {
	if e.rest == nil && !e.path.branches() {
		return e.path.only(input.JSON())
	}
	if len(e.path) == 0 {
		if reshaped := e.reshape.apply(input); reshaped != nil {
			return reshaped, nil
		}
	}
	var only []byte
	err := e.run(ctx, input, func(v Value) error {
		if only != nil {
			return ErrSeveral
		}
		only = v.JSON()
		return nil
	}, variables)
	if err != nil {
		return nil, err
	}
	if only == nil {
		return null, nil
	}
	return only, nil
}

// Run is Each for results that further expressions will read.
func (e *Expr) Run(ctx context.Context, input Value, yield func(Value) error, variables ...[]byte) error {
	return e.run(ctx, &input, yield, variables)
}

func (e *Expr) run(ctx context.Context, input *Value, yield func(Value) error, variables [][]byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if e.rest == nil {
		return e.path.each(input.JSON(), func(raw []byte) error { return yield(Value{raw: raw}) })
	}
	values := make([]any, len(variables))
	for i, raw := range variables {
		if i < len(e.uses) && e.uses[i] {
			values[i] = treeOf(raw)
		}
	}
	var err error
	if len(e.path) == 0 {
		err = e.runRest(ctx, input, yield, values)
	} else {
		err = e.path.each(
			input.JSON(), func(raw []byte) error { return e.runRest(ctx, &Value{raw: raw}, yield, values) },
		)
	}
	if errors.Is(err, errHalt) {
		return nil
	}
	return err
}

// errHalt carries jq's halt, which ends the results without failing.
var errHalt = errors.New("halt")

func (e *Expr) runRest(ctx context.Context, input *Value, yield func(Value) error, variables []any) error {
	if reshaped := e.reshape.apply(input); reshaped != nil {
		return yield(Value{raw: reshaped})
	}
	tree, err := e.treeFor(input)
	if err != nil {
		return err
	}
	for results := e.rest.RunWithContext(ctx, tree, variables...); ; {
		result, ok := results.Next()
		if !ok {
			return nil
		}
		if err, failed := result.(error); failed {
			if halt, ok := errors.AsType[*gojq.HaltError](err); ok && halt.Value() == nil {
				return errHalt
			}
			return err
		}
		out := Value{tree: result, parsed: true}
		if sameObject(result, tree) {
			out = *input // a row that select lets through keeps its bytes
		}
		if err := yield(out); err != nil {
			return err
		}
	}
}

// sameObject relies on gojq copying an object before it changes one.
func sameObject(a, b any) bool {
	x, isObject := a.(map[string]any)
	y, alsoObject := b.(map[string]any)
	return isObject && alsoObject && reflect.ValueOf(x).UnsafePointer() == reflect.ValueOf(y).UnsafePointer()
}
