package config

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// decoder fills Go values from nodes. Its errors carry key paths; see At.
type decoder struct{ origin *origin }

func (d decoder) decode(n *node, target reflect.Value) error {
	if target.Kind() == reflect.Pointer {
		if n.kind == nothing {
			return nil
		}
		target.Set(reflect.New(target.Type().Elem()))
		return d.decode(n, target.Elem())
	}
	setDefaults(target)
	if err := d.fill(n, target); err != nil {
		return err
	}
	return validate(target)
}

// setDefaults reaches nested structs too, since their keys may be left out.
func setDefaults(target reflect.Value) {
	for tag, nested := range nestedStructs(target) {
		if tag != "" && nested.IsZero() {
			setDefaults(nested)
		}
	}
	if hook, ok := target.Addr().Interface().(interface{ SetDefaults() }); ok {
		hook.SetDefaults()
	}
}

// validate checks inlined structs before the one that holds them.
func validate(target reflect.Value) error {
	var errs []error
	for tag, nested := range nestedStructs(target) {
		if tag == ",inline" {
			errs = append(errs, validate(nested))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if hook, ok := target.Addr().Interface().(interface{ Validate() error }); ok {
		return hook.Validate()
	}
	return nil
}

func (d decoder) fill(n *node, target reflect.Value) (err error) {
	if n.kind == nothing {
		return nil
	}
	switch pointer := target.Addr().Interface().(type) {
	case *JSON:
		*pointer, err = d.appendJSON(nil, n)
		return err
	case named:
		return d.fillNamed(n, pointer)
	case encoding.TextUnmarshaler:
		if n.kind == scalar || target.Kind() != reflect.Struct || len(fieldsOf(target.Type())) == 0 {
			return d.withText(n, func(text string) error { return pointer.UnmarshalText([]byte(text)) })
		}
	}
	switch target.Kind() {
	case reflect.Struct:
		return d.fillStruct(n, target)
	case reflect.Slice:
		return d.fillSlice(n, target)
	case reflect.Map:
		target.Set(reflect.MakeMap(target.Type()))
		return eachChild(n, mapping, func(child *node) error {
			value := reflect.New(target.Type().Elem()).Elem()
			err := d.decode(child, value)
			target.SetMapIndex(reflect.ValueOf(child.key).Convert(target.Type().Key()), value)
			return err
		})
	default:
		err := d.withText(n, func(text string) error { return d.setScalar(text, target) })
		if target.Type() == reflect.TypeFor[Path]() {
			n.file = target.String()
		}
		return err
	}
}

func (d decoder) fillStruct(n *node, target reflect.Value) error {
	fields := fieldsOf(target.Type())
	if n.kind != mapping {
		// A shorthand of the same shape is preferred; a list also takes one value.
		var chosen []int
		for _, f := range fields {
			if f.shorthand && (chosen == nil || (f.Type.Kind() == reflect.Slice) == (n.kind == list)) {
				chosen = f.Index
			}
		}
		if chosen != nil {
			return d.decode(n, target.FieldByIndex(chosen))
		}
	}
	given := map[string]bool{}
	return eachChild(n, mapping, func(child *node) error {
		if target.Type() == reflect.TypeFor[Config]() && strings.HasPrefix(child.key, "x-") {
			return nil // a place for anchors
		}
		f, err := findField(fields, child.key)
		switch {
		case err != nil:
			return err
		case given[f.key] && child.merged:
			return nil // overridden in another spelling
		case given[f.key]:
			return errors.New("is given twice")
		}
		given[f.key] = true
		return d.decode(child, target.FieldByIndex(f.Index))
	})
}

// fillNamed also takes a list of names, which then have the default values.
func (d decoder) fillNamed(n *node, target named) error {
	if n.kind == list && !slices.ContainsFunc(n.children, func(item *node) bool { return item.kind != scalar }) {
		return eachChild(n, list, func(item *node) error {
			return d.withText(item, func(name string) error { return d.decode(&node{kind: nothing}, target.add(name)) })
		})
	}
	return eachChild(n, mapping, func(child *node) error { return d.decode(child, target.add(child.key)) })
}

func (d decoder) fillSlice(n *node, target reflect.Value) error {
	target.Set(reflect.MakeSlice(target.Type(), 0, len(n.children)))
	add := func(item *node) error {
		if item.kind == nothing {
			return errors.New("is empty")
		}
		target.Set(reflect.Append(target, reflect.Zero(target.Type().Elem())))
		return d.decode(item, target.Index(target.Len()-1))
	}
	if n.kind == scalar {
		return add(n)
	}
	return eachChild(n, list, add)
}

func eachChild(n *node, want kind, use func(child *node) error) error {
	if n.kind != want {
		return fmt.Errorf("expected %s, found %s", want, n.kind)
	}
	var errs []error
	for _, child := range n.children {
		errs = append(errs, At(use(child), child.key))
	}
	return errors.Join(errs...)
}

func (d decoder) withText(n *node, use func(text string) error) error {
	if n.kind != scalar {
		return fmt.Errorf("expected %s, found %s; put text that starts with { or [ in quotes", scalar, n.kind)
	}
	text, err := d.origin.expand(n.text)
	if err != nil {
		return err
	}
	n.expanded = text
	return use(text)
}

func (d decoder) setScalar(text string, target reflect.Value) error {
	word := strings.ToLower(strings.TrimSpace(text))
	switch {
	case target.Type() == reflect.TypeFor[Path]() && (text == "~" || strings.HasPrefix(text, "~/")):
		return errors.New("~ is a shell's word: write ${HOME}, or the whole path")
	case target.Type() == reflect.TypeFor[Path]() && text != "" && !filepath.IsAbs(text):
		target.SetString(filepath.Join(d.origin.dir, text))
	case target.Kind() == reflect.String:
		target.SetString(text)
	case target.Kind() == reflect.Bool:
		target.SetBool(OneOf(word, "true", "yes", "on") == nil)
		if !target.Bool() && OneOf(word, "false", "no", "off") != nil {
			return fmt.Errorf("%.40q is neither true nor false", text)
		}
	case target.CanInt():
		number, err := strconv.ParseInt(strings.ReplaceAll(word, "_", ""), 10, target.Type().Bits())
		if errors.Is(err, strconv.ErrRange) {
			return fmt.Errorf("%.40s is too large", text)
		} else if err != nil {
			return fmt.Errorf("%.40q is not a whole number", text)
		}
		target.SetInt(number)
	case target.CanFloat():
		number, err := strconv.ParseFloat(word, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return fmt.Errorf("%.40q is not a number", text)
		}
		target.SetFloat(number)
	default:
		panic("config: no way to read a " + target.Type().String())
	}
	return nil
}

func (d decoder) appendJSON(buf []byte, n *node) ([]byte, error) {
	switch n.kind {
	case nothing:
		return append(buf, "null"...), nil
	case scalar:
		if !n.quoted && json.Valid([]byte(n.text)) {
			return append(buf, n.text...), nil
		}
		err := d.withText(n, func(text string) error {
			buf = appendQuoted(buf, text)
			return nil
		})
		return buf, err
	}
	brackets := "[]"
	if n.kind == mapping {
		brackets = "{}"
	}
	buf = append(buf, brackets[0])
	err := eachChild(n, n.kind, func(child *node) (err error) {
		if child != n.children[0] {
			buf = append(buf, ',')
		}
		if n.kind == mapping {
			buf = append(appendQuoted(buf, child.key), ':')
		}
		buf, err = d.appendJSON(buf, child)
		return err
	})
	return append(buf, brackets[1]), err
}

func appendQuoted(buf []byte, text string) []byte {
	buf, _ = jsontext.AppendQuote(buf, text) // invalid UTF-8 becomes U+FFFD
	return buf
}
