package config

import (
	"fmt"
	"iter"
	"reflect"
	"strings"
	"sync"
)

// field is a key of a struct, those of inlined structs included.
type field struct {
	reflect.StructField
	key       string
	shorthand bool
}

// knownFields spares a file of thousands of services the reflection for each.
var knownFields sync.Map // reflect.Type to []field

// fieldsOf returns a slice that callers share, and must not change.
func fieldsOf(structure reflect.Type) []field {
	if known, ok := knownFields.Load(structure); ok {
		return known.([]field)
	}
	var fields []field
	for f := range structure.Fields() {
		switch key, option, _ := strings.Cut(f.Tag.Get("yaml"), ","); {
		case option == "inline":
			for _, inner := range fieldsOf(f.Type) {
				inner.Index = append([]int{f.Index[0]}, inner.Index...)
				fields = append(fields, inner)
			}
		case key != "" && key != "-":
			fields = append(fields, field{StructField: f, key: key, shorthand: option == "shorthand"})
		}
	}
	knownFields.Store(structure, fields)
	return fields
}

// nestedStructs yields the fields of a struct that are structs, with their yaml tags.
func nestedStructs(value reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for i := 0; value.Kind() == reflect.Struct && i < value.NumField(); i++ {
			if nested := value.Field(
				i,
			); nested.Kind() == reflect.Struct &&
				!yield(value.Type().Field(i).Tag.Get("yaml"), nested) {
				return
			}
		}
	}
}

// sameKey ignores letter case, and takes - for _.
func sameKey(written, key string) bool {
	return len(written) == len(key) && strings.EqualFold(strings.ReplaceAll(written, "-", "_"), key)
}

func findField(fields []field, key string) (field, error) {
	for i := range fields {
		if sameKey(key, fields[i].key) {
			return fields[i], nil
		}
	}
	keys, nearest := make([]string, len(fields)), ""
	for i, f := range fields {
		keys[i] = f.key
		if isTypoOf(strings.ToLower(key), f.key) {
			nearest = f.key
		}
	}
	if nearest != "" {
		return field{}, fmt.Errorf("unknown key; did you mean %q?", nearest)
	}
	return field{}, fmt.Errorf("unknown key; the keys here are %s", strings.Join(keys, ", "))
}

// isTypoOf reports whether two words differ in one place, by at most two letters.
func isTypoOf(a, b string) bool {
	shared := 0
	for ; a != "" && b != "" && a[0] == b[0]; shared++ {
		a, b = a[1:], b[1:]
	}
	for ; a != "" && b != "" && a[len(a)-1] == b[len(b)-1]; shared++ {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return shared >= max(2, len(a), len(b)) && len(a) <= 2 && len(b) <= 2
}
