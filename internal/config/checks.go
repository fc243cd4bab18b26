package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/record"
)

// ErrRequired is the error of a key that must be given.
var ErrRequired = errors.New("is required")

// OneOf reports a value that is not among the allowed ones.
func OneOf[T ~string](value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	names := make([]string, len(allowed))
	for i, candidate := range allowed {
		names[i] = string(candidate)
	}
	return fmt.Errorf("%.40q is not one of %s", string(value), strings.Join(names, ", "))
}

// refuse reports a problem at a key, if its value is mistaken.
func refuse(mistaken bool, problem string, key ...string) error {
	if !mistaken {
		return nil
	}
	return At(errors.New(problem), key...)
}

func mustBeGiven(value, key string) error {
	if value == "" {
		return At(ErrRequired, key)
	}
	return nil
}

// OptionalJQ compiles the expression at key, which is nil if it is not set.
func OptionalJQ(source, key string, variables ...string) (*jq.Expr, error) {
	if source == "" {
		return nil, nil
	}
	compiled, err := jq.Compile(source, variables...)
	return compiled, At(err, key)
}

func checkJQ(source, key string, variables ...string) error {
	_, err := OptionalJQ(source, key, variables...)
	return err
}

const aboveZero = "must be above 0"

func checkSize(size, most Size) error {
	if size == 0 || size > most {
		return fmt.Errorf("%s and at most %s", aboveZero, most)
	}
	return nil
}

// checkOptionalCollection accepts a name that is left out.
func checkOptionalCollection(name, key string) error {
	if name == "" {
		return nil
	}
	return At(record.CheckCollection(name), key)
}

func between(value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("must be from %d to %d", least, most)
	}
	return nil
}

func checkPrefix(prefix string) error {
	if len(prefix) > maxPrefix || strings.ContainsAny(strings.ReplaceAll(prefix, "{node}", ""), "{}") {
		return At(fmt.Errorf("may have up to %d bytes, and no placeholder but {node}", maxPrefix), "prefix")
	}
	return nil
}

// exactlyOne reports whether one of several keys is given, and no other.
func exactlyOne(given ...bool) bool {
	first := slices.Index(given, true)
	return first >= 0 && !slices.Contains(given[first+1:], true)
}
