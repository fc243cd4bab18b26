package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// keyError is a mistake at a key, before its line is known.
type keyError struct {
	path []string
	err  error
}

func (e *keyError) Error() string { return strings.Join(e.path, ".") + ": " + e.err.Error() }
func (e *keyError) Unwrap() error { return e.err }

// At says that err concerns the value at a path of keys; a list's item is
// named by its index. Calls nest outwards, apply to each of several joined
// errors, and pass nil through.
func At(err error, path ...string) error {
	return eachError(err, func(err error) error {
		if inner, ok := err.(*keyError); ok { //nolint:errorlint // a wrapper's own words must stay
			return &keyError{path: slices.Concat(path, inner.path), err: inner.err}
		}
		return &keyError{path: slices.Clone(path), err: err}
	})
}

// eachError rewrites err or, if errors.Join made it, each of its parts.
func eachError(err error, rewrite func(error) error) error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	// fmt.Errorf with several %w has parts too, but words of its own.
	if !ok || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return rewrite(err)
	}
	var parts []error
	for _, part := range joined.Unwrap() {
		parts = append(parts, eachError(part, rewrite))
	}
	return errors.Join(parts...)
}

// Error is a mistake in a configuration file.
type Error struct {
	File string
	Line int    // 0 if unknown
	Key  string // dotted path; empty if the mistake is not at a key
	Err  error
}

func (e *Error) Error() string {
	where := e.File
	if e.Line > 0 {
		where += fmt.Sprintf(":%d", e.Line)
	}
	if e.Key != "" {
		where += ": " + e.Key
	}
	return where + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Locate turns errors made by At, with paths from the top of the file, into
// an *Error each. A key that is missing gets the line of its parent.
func (c *Config) Locate(err error) error {
	return eachError(err, func(err error) error {
		at, ok := err.(*keyError) //nolint:errorlint // a wrapper's own words must stay
		if !ok {
			return err
		}
		located := &Error{File: c.origin.file, Key: strings.Join(at.path, "."), Err: at.err}
		for node, path := c.origin.root, at.path; node != nil && len(path) > 0; path = path[1:] {
			node = node.child(path[0])
			if node != nil {
				located.Line = node.line
			}
		}
		return located
	})
}
